//! The real terminal: its modes, its input, and giving it back as it was.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::Select;
use crossterm::event::{self, DisableMouseCapture, EnableMouseCapture};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

use super::App;

const FRAME: Duration = Duration::from_millis(16);

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Gives the terminal back, unless that has been done.
fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(io::stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
    }
}

/// Runs the app that `open` makes, until the user quits.
pub(crate) fn run(open: impl FnOnce() -> App) -> io::Result<()> {
    // This hook goes in before any run starts, so that the simulator's own wraps it.
    let (outer, screen_thread) = (std::panic::take_hook(), std::thread::current().id());
    std::panic::set_hook(Box::new(move |info| {
        // The app reports another thread's end itself, where a message would spoil the screen.
        if std::thread::current().id() == screen_thread || !IS_TAKEN.load(Ordering::SeqCst) {
            restore();
            outer(info);
        }
    }));
    IS_TAKEN.store(true, Ordering::SeqCst);
    let result = terminal::enable_raw_mode()
        .and_then(|()| execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture))
        .and_then(|()| drive(open()));
    restore();
    result
}

fn drive(mut app: App) -> io::Result<()> {
    let mut screen =
        Terminal::new(CrosstermBackend::new(io::BufWriter::with_capacity(1 << 16, io::stdout())))?;
    let (sender, inputs) = crossbeam_channel::bounded(1_024);
    std::thread::spawn(move || while sender.send(event::read()).is_ok() {});

    let (mut drawn, mut is_stale) = (Instant::now() - FRAME, true);
    while !app.has_quit() {
        if is_stale && drawn.elapsed() >= FRAME {
            screen.draw(|frame| app.draw(frame))?;
            (drawn, is_stale) = (Instant::now(), false);
        }
        let mut select = Select::new();
        select.recv(&inputs);
        app.session.watch(&mut select);
        if is_stale || app.playing.is_some() {
            let _ = select.ready_deadline(drawn + FRAME);
        } else {
            select.ready();
        }
        for input in inputs.try_iter() {
            app.handle(input?);
            // A key is answered at once. Only the threads' news waits for the next frame.
            drawn = Instant::now() - FRAME;
        }
        app.advance();
        is_stale = true;
    }
    Ok(())
}
