//! Holds every command to the conventions that docs/commands.md states.

use std::collections::BTreeMap;

use clap::{Arg, Command, CommandFactory, Parser};

use super::Cli;

const VALUE_NAMES: [&str; 20] = [
    "N",
    "N,...",
    "X",
    "TIME",
    "RATE",
    "SIZE",
    "SHARE",
    "PRICE",
    "KB",
    "MIB",
    "K/N",
    "FILE",
    "DIR",
    "SCENARIO",
    "NAME",
    "NAME,...",
    "LEVEL",
    "IP:PORT",
    "CONDITION",
    "PATH=VALUE",
];
/// These run until they are stopped, or print a script.
const WITHOUT_RESULT: [&str; 4] = ["step", "serve", "cluster", "completions"];
/// Nothing that these do is drawn from the scenario's seed.
const WITHOUT_SEED: [&str; 7] =
    ["serve", "cluster", "certificates", "get", "put", "call", "status"];

/// Every command, with the words that name it.
fn commands() -> Vec<(String, Command)> {
    let mut root = Cli::command();
    root.build();
    let (mut unseen, mut all) = (vec![("backstay".to_owned(), root)], Vec::new());
    while let Some((words, command)) = unseen.pop() {
        let below = command.get_subcommands().filter(|it| it.get_name() != "help");
        unseen.extend(below.map(|it| (format!("{words} {}", it.get_name()), it.clone())));
        all.push((words, command));
    }
    all
}

fn value_name(option: &Arg) -> Option<&str> {
    let names = option.get_value_names().filter(|_| option.get_action().takes_values())?;
    names.first().map(|name| name.as_str())
}

#[test]
fn every_command_has_help_and_examples_that_parse() {
    for (words, command) in commands() {
        let arguments = command.get_arguments().map(Arg::get_help);
        for help in arguments.chain([command.get_about()]) {
            let help = help.unwrap_or_else(|| panic!("{words} lacks some help")).to_string();
            assert!(help.starts_with(char::is_uppercase) && !help.ends_with('.'), "{help}");
        }
        let notes = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let (_, examples) = notes.split_once("Examples:\n").unwrap_or_else(|| panic!("{words}"));
        for example in examples.lines().filter(|line| line.starts_with("  backstay ")) {
            let arguments = shlex::split(example).unwrap().into_iter().take_while(|it| it != ">");
            assert!(Cli::try_parse_from(arguments).is_ok(), "{example}");
        }
    }
}

#[test]
fn an_option_has_one_spelling_and_one_kind_of_value() {
    let mut kinds = BTreeMap::new();
    for (words, command) in commands() {
        for option in command.get_arguments().filter(|it| !it.is_positional()) {
            let name = option.get_long().unwrap();
            let is_plain = option.get_short().is_none() && option.get_all_aliases().is_none();
            assert!(is_plain || ["help", "version"].contains(&name), "{words} --{name}");
            let value = value_name(option).unwrap_or_default();
            let is_known = value.is_empty() || VALUE_NAMES.contains(&value) || name == "vary";
            assert!(is_known, "{words} --{name} {value}");
            assert_eq!(value.ends_with(",..."), option.get_value_delimiter().is_some(), "{name}");
            // One command may write several files, or take several names, where another has one.
            let kind = value.replace("DIR", "FILE").replace(",...", "");
            assert_eq!(
                *kinds.entry(name.to_owned()).or_insert(kind.clone()),
                kind,
                "{words} --{name}"
            );
        }
    }
}

#[test]
fn a_result_takes_json_and_a_scenario_takes_set_and_seed() {
    for (words, command) in commands().into_iter().filter(|it| !it.1.has_subcommands()) {
        let has = |name| command.get_arguments().any(|it| it.get_long() == Some(name));
        let name = command.get_name();
        assert_eq!(has("json"), !WITHOUT_RESULT.contains(&name), "{words}");
        let has_scenario = words.starts_with("backstay client")
            || command.get_positionals().any(|it| value_name(it) == Some("SCENARIO"));
        assert_eq!(has("set"), has_scenario, "{words}");
        assert!(!has_scenario || has("seed") != WITHOUT_SEED.contains(&name), "{words}");
    }
}
