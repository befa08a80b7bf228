//! Skill bundles: folders of `<skill id>/SKILL.md`, and which of their skills a card shows.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use oacp_protocol::card::Skill;
use oacp_protocol::text::excerpt;
use serde::{Deserialize, Serialize};

const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Bundle {
    pub directory: Option<PathBuf>,
    /// Empty means all.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct SkillFile {
    pub skill: Skill,
    /// What follows the front matter.
    pub body: String,
}

/// A name in `exposed_skills` that is not on the card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LeftOff {
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default)]
pub struct Skills {
    /// Every skill that the agent carries.
    pub carried: Vec<SkillFile>,
    /// Those on its card.
    pub exposed: Vec<Skill>,
    pub left_off: Vec<LeftOff>,
}

#[derive(Deserialize)]
struct FrontMatter {
    name: String,
    description: String,
    tags: Option<Words>,
    category: Option<String>,
    examples: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Words {
    List(Vec<serde_json::Value>),
    Line(String),
}

impl Skills {
    /// Reads an agent's bundles, whose relative paths start at `base`. Of two skills with one id, the first counts.
    pub fn resolve(base: &Path, bundles: &[(&str, &Bundle)], exposed: &[String]) -> Self {
        let mut found: BTreeMap<String, Result<SkillFile, String>> = BTreeMap::new();
        let mut missing =
            if bundles.is_empty() { "the agent has no skill_bundles" } else { "it is in none of the agent's bundles" }
                .to_owned();
        for (name, bundle) in bundles {
            let directory =
                base.join(bundle.directory.clone().unwrap_or_else(|| Path::new("shared/skills").join(name)));
            let folders = fs::read_dir(&directory)
                .inspect_err(|error| missing = format!("{missing}; cannot read {}: {error}", directory.display()));
            for folder in folders.into_iter().flatten().flatten().map(|entry| entry.path()).filter(|path| path.is_dir())
            {
                let id = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
                let is_wanted =
                    (bundle.include.is_empty() || bundle.include.contains(&id)) && !bundle.exclude.contains(&id);
                let skill =
                    if is_wanted { read(&folder, &id, name) } else { Err(format!("the bundle {name} leaves it out")) };
                if found.get(&id).is_none_or(Result::is_err) {
                    found.insert(id, skill);
                }
            }
        }
        let mut skills = Self::default();
        for (position, name) in exposed.iter().enumerate() {
            match found.get(name).map_or(Err(&missing), Result::as_ref) {
                _ if exposed[..position].contains(name) => {}
                Ok(file) => skills.exposed.push(file.skill.clone()),
                Err(reason) => skills.left_off.push(LeftOff { name: name.clone(), reason: reason.clone() }),
            }
        }
        Self { carried: found.into_values().flatten().collect(), ..skills }
    }
}

fn read(folder: &Path, id: &str, bundle: &str) -> Result<SkillFile, String> {
    // Some systems ignore case, so people's folders hold `skill.md` too.
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let file =
        files.filter(|file| file.file_name().eq_ignore_ascii_case("SKILL.md")).min_by_key(fs::DirEntry::file_name);
    let path = file.ok_or("its folder has no SKILL.md")?.path();
    let mut text = String::new();
    let size = fs::File::open(&path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text));
    if size.map_err(|error| format!("cannot read {}: {error}", path.display()))? as u64 > MAX_FILE_BYTES {
        return Err(format!("{} is larger than 1 MiB", path.display()));
    }
    parse(&text, id, bundle).map_err(|why| format!("{} {why}", path.display()))
}

fn parse(text: &str, id: &str, bundle: &str) -> Result<SkillFile, String> {
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').trim_start().lines().collect();
    let is_fence = |line: &&str| line.trim_end() == "---";
    let end = lines.iter().skip(1).position(is_fence).filter(|_| is_fence(&lines[0]));
    let end = end.ok_or("does not start with front matter between two --- lines")? + 1;
    let invalid = |error: serde_saphyr::Error| {
        format!("has invalid front matter: {}", excerpt(error.to_string().lines().next().unwrap_or_default(), 200))
    };
    let front: FrontMatter = serde_saphyr::from_str(&lines[..end].join("\n")).map_err(invalid)?;
    if front.name.trim().is_empty() || front.description.trim().is_empty() {
        return Err("needs a name and a description in its front matter".into());
    }
    let own_tags: Vec<String> = match front.tags {
        Some(Words::List(words)) => {
            words.iter().map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned)).collect()
        }
        Some(Words::Line(line)) => line.split(',').map(|word| word.trim().to_owned()).collect(),
        None => Vec::new(),
    };
    let mut tags = Vec::new();
    for tag in own_tags.into_iter().chain(front.category).chain([bundle.to_owned()]) {
        if !tag.is_empty() && !tags.contains(&tag) {
            tags.push(tag);
        }
    }
    let (name, description) = (front.name.trim().to_owned(), front.description.trim().to_owned());
    let skill = Skill { id: id.to_owned(), name, description, tags, examples: front.examples.unwrap_or_default() };
    Ok(SkillFile { skill, body: lines[end + 1..].join("\n").trim().to_owned() })
}
