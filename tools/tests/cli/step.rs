//! `step`, in a pseudo-terminal.

use std::io::Read;
use std::sync::mpsc;
use std::time::Duration;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::Shell;

#[test]
fn without_a_terminal_it_points_to_the_trace() {
    let output = Shell::new().run("step two-host/pair");
    assert!(output.status == 2 && output.stderr.contains("run --trace"), "{}", output.stderr);
}

#[test]
fn it_steps_resizes_and_gives_the_terminal_back_once() {
    let shell = Shell::new();
    shell.run("explore two-host/first-live --runs 1");
    let size = |cols, rows| PtySize { cols, rows, ..PtySize::default() };
    let pty = native_pty_system().openpty(size(80, 24)).unwrap();
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_backstay"));
    command.cwd(shell.0.path());
    command.args(["step", "findings/two-host-first-live-linearizable.ron"]);
    let mut child = pty.slave.spawn_command(command).unwrap();
    drop(pty.slave);

    let (mut reader, mut keyboard) =
        (pty.master.try_clone_reader().unwrap(), pty.master.take_writer().unwrap());
    let (sender, chunks) = mpsc::channel();
    std::thread::spawn(move || {
        let mut chunk = [0; 4096];
        while let Ok(length @ 1..) = reader.read(&mut chunk) {
            let _ = sender.send(chunk[..length].to_vec());
        }
    });
    let (mut terminal, mut received) = (vt100::Parser::new(24, 80, 0), Vec::new());
    let mut expect = |keys: &str, part: &str| {
        keyboard.write_all(keys.as_bytes()).unwrap();
        while !terminal.screen().contents().contains(part) {
            let chunk = chunks.recv_timeout(Duration::from_secs(60));
            let chunk = chunk
                .unwrap_or_else(|_| panic!("no `{part}` in:\n{}", terminal.screen().contents()));
            terminal.process(&chunk);
            received.extend(chunk);
        }
    };
    expect("", ">!1032.000ms");
    expect("gjj", "event 3 of");
    expect("\x1b[A", "event 2 of");
    pty.master.resize(size(1, 1)).unwrap();
    expect("k", "");
    pty.master.resize(size(80, 24)).unwrap();
    expect("?", "drop, delay, duplicate");
    expect("qq", "");

    assert!(child.wait().unwrap().success());
    received.extend(chunks.iter().flatten());
    let received = String::from_utf8_lossy(&received);
    assert_eq!(received.matches("\x1b[?1049l").count(), 1);
    assert!(received.contains("\x1b[?1000l"), "the mouse is released");
}
