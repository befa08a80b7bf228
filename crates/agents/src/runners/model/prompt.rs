//! What a model is told at the start of a turn.

use std::fmt::Write;

use oacp_gateway::{SkillFile, Turn};
use oacp_protocol::{Message, Role, parts_text};

use super::ModelSettings;
use super::chat::{Prompt, Said};

pub(super) fn opening(settings: &ModelSettings, turn: &Turn) -> Prompt {
    let mut said = memory(&turn.history, settings.memory_bytes);
    said.push(said_in(&turn.message));
    Prompt { system: system(settings), said, rounds: Vec::new(), tools: Vec::new() }
}

fn said_in(message: &Message) -> Said {
    Said { role: message.role, text: parts_text(&message.parts, usize::MAX) }
}

/// The latest messages that fit, oldest first.
fn memory(history: &[Message], mut budget: usize) -> Vec<Said> {
    let mut kept = Vec::new();
    for said in history.iter().rev().map(said_in).filter(|said| !said.text.trim().is_empty()) {
        if said.text.len() > budget {
            break;
        }
        budget -= said.text.len();
        kept.push(said);
    }
    // Some providers want the first message to be the user's.
    kept.into_iter().rev().skip_while(|said| said.role == Role::Agent).collect()
}

fn system(settings: &ModelSettings) -> String {
    let ModelSettings { alias, instructions, identity, skills, .. } = settings;
    let mut prompt = instructions.clone().unwrap_or_else(|| format!("You are {alias}, a helpful agent."));
    if let Some(identity) = identity {
        prompt = format!("{prompt}\n\nYour identity:\n{}", identity.get());
    }
    if !skills.is_empty() {
        prompt.push_str("\n\nYour skills. Read one with read_skill before you use it:");
        for SkillFile { skill, .. } in skills {
            write!(prompt, "\n- {}: {}", skill.id, skill.description).expect("a string takes any text");
        }
    }
    prompt
}
