//! The agents of `oacp serve --demo`. Between them they show streaming, a question, a slow job, a file and a failure.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use oacp_gateway::{Failure, Modes, Output, Profile, Runner, Turn};
use oacp_protocol::card::Skill;
use oacp_protocol::json::object;
use oacp_protocol::text::excerpt;
use oacp_protocol::{Artifact, Content, Event, Message, Part, Role, State, parts_text};
use tokio::time::sleep;

use super::Echo;

#[derive(Clone, Copy)]
enum Demo {
    Writer,
    Travel,
    Builder,
    Analyst,
    Flaky,
}

pub fn demo_agents() -> Vec<Profile> {
    let agent = |alias: &str, description: &str, skill: &str, tag: &str, example: &str, demo: Demo| {
        let mut profile = Profile::open(alias, description, Arc::new(demo));
        let (id, tags) = (skill.to_lowercase().replace(' ', "-"), vec![tag.into(), "demo".into()]);
        profile.skills.exposed = vec![Skill {
            id,
            name: skill.into(),
            description: description.into(),
            tags,
            examples: vec![example.into()],
        }];
        profile
    };
    let mut echo = Echo::profile();
    echo.skills.exposed[0].tags.push("demo".into());
    vec![
        agent(
            "writer",
            "Streams a short briefing, word by word.",
            "Write a briefing",
            "streaming",
            "The new billing service",
            Demo::Writer,
        ),
        agent(
            "travel",
            "Asks a question before it answers.",
            "Plan a trip",
            "question",
            "Plan a weekend away",
            Demo::Travel,
        ),
        agent(
            "builder",
            "Works for a minute, and can be stopped.",
            "Run a build",
            "slow",
            "Build the release",
            Demo::Builder,
        ),
        agent(
            "analyst",
            "Counts your words, and returns data and a file.",
            "Count words",
            "files",
            "to be or not to be",
            Demo::Analyst,
        ),
        agent(
            "flaky",
            "Always fails, to show what that looks like.",
            "Deploy",
            "failure",
            "Deploy to production",
            Demo::Flaky,
        ),
        echo,
    ]
}

impl Runner for Demo {
    fn kind(&self) -> &'static str {
        "demo"
    }

    fn modes(&self) -> Modes {
        if matches!(self, Self::Analyst) { Modes::Any } else { Modes::Text }
    }

    fn remembers(&self) -> bool {
        matches!(self, Self::Travel)
    }

    fn run(&self, turn: Turn, output: Output) -> BoxFuture<'_, Result<(), Failure>> {
        Box::pin(async move {
            let text = parts_text(&turn.message.parts, 100_000);
            let is_answer = turn
                .history
                .iter()
                .any(|earlier: &Message| earlier.role == Role::Agent && earlier.task_id == turn.message.task_id);
            match self {
                Self::Writer => stream(&output, &briefing(&excerpt(&text, 80))).await,
                Self::Travel if !is_answer => {
                    output.status(State::InputRequired, "Gladly. Which city would you like to visit?").await
                }
                Self::Travel => stream(&output, &itinerary(&excerpt(&text, 40))).await,
                Self::Builder => build(&output).await,
                Self::Analyst => output.emit(Event::artifact(word_counts(&text), false, true)).await,
                Self::Flaky => {
                    output.status(State::Working, "Connecting to the cluster").await;
                    sleep(Duration::from_millis(600)).await;
                    return Err(Failure("The cluster refused the connection. (This demo agent always fails.)".into()));
                }
            }
            Ok(())
        })
    }
}

async fn stream(output: &Output, text: &str) {
    for (position, word) in text.split_inclusive(' ').enumerate() {
        output.text("answer", word, position == 0).await;
        sleep(Duration::from_millis(30)).await;
    }
}

fn briefing(topic: &str) -> String {
    format!(
        "## {topic}\n\nThis answer is scripted, but the path that it takes is real. Each word is:\n\n\
         1. sent as an A2A **artifact update**,\n2. committed to the ledger,\n3. and only then shown to you.\n\n\
         | To see | Look at |\n|---|---|\n| every chunk | Events |\n| the raw requests | Exchanges |\n\n\
         To publish a program of your own, start with `oacp init`."
    )
}

fn itinerary(city: &str) -> String {
    format!(
        "### A weekend in {city}\n\n- **Saturday:** the old town on foot, then dinner where the locals queue.\n- **Sunday:** one museum, and a slow train home."
    )
}

async fn build(output: &Output) {
    const STAGES: [&str; 6] = ["Fetching sources", "Compiling", "Linking", "Running tests", "Packaging", "Signing"];
    for (position, stage) in STAGES.iter().enumerate() {
        output.status(State::Working, &format!("{stage} ({} of {})", position + 1, STAGES.len())).await;
        sleep(Duration::from_secs(10)).await;
    }
    output.text("answer", "The build is done.", true).await;
}

fn word_counts(text: &str) -> Artifact {
    let mut counts = std::collections::BTreeMap::<String, usize>::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        *counts.entry(word.to_lowercase()).or_default() += 1;
    }
    let rows: String = counts.iter().map(|(word, count)| format!("{word},{count}\n")).collect();
    let totals = object().field("words", &counts.values().sum::<usize>()).field("distinct", &counts.len()).build();
    let file = Part::file("word-counts.csv", "text/csv", format!("word,count\n{rows}").as_bytes());
    Artifact::new(
        "report",
        vec![Part::text("Here are the totals, and the full table as a file."), Content::Data(totals).into(), file],
    )
}
