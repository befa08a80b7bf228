//! The manual against the code.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn page(name: &str) -> String {
    fs::read_to_string(root().join(name)).unwrap()
}

/// The table rows between two headings, as cells.
fn rows(from: &str, to: &str) -> Vec<Vec<String>> {
    let text = page("docs/configuration.md");
    let section = text.split_once(from).unwrap().1.split(to).next().unwrap();
    let rows = section.lines().filter(|line| line.starts_with("| `"));
    rows.map(|line| line.split('|').skip(1).map(|cell| cell.trim().to_owned()).collect()).collect()
}

fn code_in(cell: &str) -> impl Iterator<Item = String> {
    cell.split('`').skip(1).step_by(2).map(str::to_owned)
}

#[test]
fn every_flag_of_serve_is_listed_with_its_variable_and_default() {
    let (command, rows) = (oacp::command(), rows("## Flags", "## Other variables"));
    let flags = command.find_subcommand("serve").unwrap().get_arguments().filter(|flag| !flag.is_hide_set());
    let mut count = 0;
    for flag in flags {
        let name = format!("`--{}`", flag.get_long().unwrap());
        let row = rows.iter().find(|row| row[0].starts_with(&name)).unwrap_or_else(|| panic!("{name} is missing"));
        flag.get_env().inspect(|variable| assert_eq!(row[1], format!("`{}`", variable.display())));
        flag.get_default_values().first().inspect(|default| assert_eq!(row[2], format!("`{}`", default.display())));
        count += 1;
    }
    assert_eq!(rows.len(), count, "a listed flag does not exist");
}

#[test]
fn every_variable_of_every_command_is_listed() {
    fn variables(command: &clap::Command) -> Vec<String> {
        let own = command.get_arguments().filter_map(|flag| Some(flag.get_env()?.display().to_string()));
        own.chain(command.get_subcommands().flat_map(variables)).collect()
    }
    let text = page("docs/configuration.md");
    variables(&oacp::command()).iter().for_each(|variable| assert_has(&text, &format!("`{variable}`")));
}

/// The keys of the table at `path`, as the parser names them when it meets an unknown one.
fn keys_at(path: &str) -> Option<Vec<String>> {
    let document = path.rsplit('.').filter(|key| !key.is_empty()).fold("unheard_of = 1".to_owned(), |inner, key| {
        match key.strip_suffix("[]") {
            Some(key) => format!("{key} = [{{ {inner} }}]"),
            None => format!("{} = {{ {inner} }}", key.replace("TYPE", "openai")),
        }
    });
    let error = toml::from_str::<oacp::ConfigFile>(&document).err()?;
    Some(code_in(error.message().strip_prefix("unknown field `unheard_of`")?).collect())
}

fn leaves(path: &str) -> Vec<String> {
    for table in ["", "[]", ".NAME", ".TYPE.NAME"].map(|shape| format!("{path}{shape}")) {
        if let Some(keys) = keys_at(&table) {
            return keys.iter().flat_map(|key| leaves(format!("{table}.{key}").trim_start_matches('.'))).collect();
        }
    }
    vec![path.to_owned()]
}

#[test]
fn the_keys_listed_are_those_of_the_file() {
    let listed: BTreeSet<String> = rows("## The file", "\0").iter().flat_map(|row| code_in(&row[0])).collect();
    assert_eq!(listed, leaves("").into_iter().collect());
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        docs.filter(|path| path.is_file()).chain(["README.md", "examples/README.md"].map(|name| root().join(name)));
    for path in pages {
        let text = fs::read_to_string(&path).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            assert!(target.exists(), "{} links to {link}", path.display());
            let is_heading = |line: &str| {
                let words = line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
                line.starts_with('#')
                    && words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "") == anchor
            };
            let is_there = anchor.is_empty() || fs::read_to_string(target).unwrap().lines().any(is_heading);
            assert!(is_there, "{} links to {link}", path.display());
        }
    }
}

#[tokio::test]
async fn the_quick_start_runs_as_written() {
    let (readme, setup) = (page("README.md"), Setup::new());
    let section = readme.split_once("## Quick start").unwrap().1.split("\n## ").next().unwrap();
    let section = section.replace("http://127.0.0.1:8000", &setup.url());
    let commands = section.lines().filter_map(|line| line.strip_prefix("oacp "));
    let mut commands = commands.map(|line| {
        let words = line.split('#').next().unwrap().split_whitespace();
        words.map(|word| word.trim_matches('"')).collect::<Vec<_>>()
    });
    for words in commands.by_ref().take_while(|words| words != &["serve"]) {
        setup.cli(&words).await.ok();
    }
    let (oacp, mut answers) = (setup.start().await, Vec::new());
    for words in commands {
        answers.push(oacp.cli(&words).await.ok());
    }
    assert_eq!(answers[0].trim(), "HELLO");
    answers[1..4].iter().for_each(|answer| assert_has(answer, "shout"));
    let paired = oacp.anonymous().post("/pair", json!({})).header("x-pairing-code", answers[4].trim()).await;
    paired.is(200).assert(json!({"paired": true}));
}
