//! Skill bundles: folders of `<skill id>/SKILL.md`, and which of their skills a card shows.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use oacp_protocol::card::Skill;
use oacp_protocol::text::excerpt;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    /// Where it lies, with no link in the path.
    pub folder: PathBuf,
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
    /// What else is wrong in its bundles.
    pub faults: Vec<String>,
}

/// Other tools give the optional keys other shapes, and that must not cost a skill its place.
#[derive(Deserialize)]
struct FrontMatter {
    name: String,
    description: String,
    #[serde(default)]
    tags: Value,
    #[serde(default)]
    category: Value,
    #[serde(default)]
    examples: Value,
}

/// Read as text, the tag `3.10` stays as it was written.
#[derive(Deserialize)]
struct ListedTags {
    tags: Vec<String>,
}

impl Skills {
    /// Reads an agent's bundles, whose relative paths start at `base`. Of two skills with one id, the first counts.
    pub fn resolve(base: &Path, bundles: &[(&str, &Bundle)], exposed: &[String]) -> Self {
        let (mut skills, mut found) = (Self::default(), BTreeMap::<String, Result<SkillFile, String>>::new());
        for (name, bundle) in bundles {
            for (id, folder) in bundle.folders(base, name, &mut skills.faults) {
                let file = skill_file(&folder);
                let skill = match &file {
                    _ if !bundle.takes(&id) => Err(format!("the bundle {name} leaves it out")),
                    None => Err("its folder has no SKILL.md".into()),
                    Some(path) => read(path, &folder, &id, name).inspect_err(|why| {
                        skills.faults.extend((!exposed.contains(&id)).then(|| format!("a skill is skipped: {why}")));
                    }),
                };
                if found.get(&id).is_none_or(Result::is_err) {
                    found.insert(id, skill);
                }
            }
        }
        let missing =
            if bundles.is_empty() { "the agent has no skill_bundles" } else { "it is in none of the agent's bundles" }
                .to_owned();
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

impl Bundle {
    fn takes(&self, id: &String) -> bool {
        (self.include.is_empty() || self.include.contains(id)) && !self.exclude.contains(id)
    }

    /// Its folders, by name.
    fn folders(&self, base: &Path, name: &str, faults: &mut Vec<String>) -> BTreeMap<String, PathBuf> {
        let directory = base.join(self.directory.clone().unwrap_or_else(|| Path::new("shared/skills").join(name)));
        let entries = fs::read_dir(&directory).inspect_err(|error| {
            faults.push(format!("the bundle {name}: cannot read {}: {error}", directory.display()))
        });
        let Ok(entries) = entries else { return BTreeMap::new() };
        let named = entries.flatten().map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
        let folders: BTreeMap<_, _> = named.filter(|(_, path)| path.is_dir()).collect();
        // A misspelled `exclude` would hand the agent the very skill that it was to keep from it.
        let strays = self.include.iter().chain(&self.exclude).filter(|id| !folders.contains_key(*id));
        faults.extend(strays.map(|id| format!("the bundle {name} lists {id:?}, but has no such folder")));
        folders
    }
}

/// Some systems ignore case, so people's folders hold `skill.md` too.
fn skill_file(folder: &Path) -> Option<PathBuf> {
    let files = fs::read_dir(folder).ok()?.flatten();
    files.filter(|file| file.file_name().eq_ignore_ascii_case("SKILL.md")).map(|file| file.path()).min()
}

fn read(path: &Path, folder: &Path, id: &str, bundle: &str) -> Result<SkillFile, String> {
    let folder = folder.canonicalize().map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
    parse(&crate::read_text(path)?, folder, id, bundle).map_err(|why| format!("{} {why}", path.display()))
}

/// The scalars of a list, or a lone one.
fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::String(text) => vec![text.trim().to_owned()],
        Value::Number(_) | Value::Bool(_) => vec![value.to_string()],
        Value::Null | Value::Object(_) => Vec::new(),
    }
}

fn parse(text: &str, folder: PathBuf, id: &str, bundle: &str) -> Result<SkillFile, String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').trim_start().lines().collect();
    let is_fence = |line: &&str| line.trim_end() == "---";
    let end = lines.iter().skip(1).position(is_fence).filter(|_| is_fence(&lines[0]));
    let end = end.ok_or("does not start with front matter between two --- lines")? + 1;
    let yaml = lines[..end].join("\n");
    let invalid = |error: serde_saphyr::Error| {
        let why = excerpt(error.to_string().lines().next().unwrap_or_default(), 200);
        format!("has invalid front matter: {why}{}", crate::unseen_cause(&yaml))
    };
    let options = serde_saphyr::options! { strict_booleans: true };
    let front: FrontMatter = serde_saphyr::from_str_with_options(&yaml, options).map_err(invalid)?;
    if front.name.trim().is_empty() || front.description.trim().is_empty() {
        return Err("needs a name and a description in its front matter".into());
    }
    let own_tags = match &front.tags {
        Value::String(line) => line.split(',').map(|word| word.trim().to_owned()).collect(),
        tags => serde_saphyr::from_str::<ListedTags>(&yaml).map_or_else(|_| texts(tags), |listed| listed.tags),
    };
    let mut tags = Vec::new();
    for tag in own_tags.into_iter().chain(texts(&front.category)).chain([bundle.to_owned()]) {
        if !tag.is_empty() && !tags.contains(&tag) {
            tags.push(tag);
        }
    }
    let (name, description) = (front.name.trim().to_owned(), front.description.trim().to_owned());
    let skill = Skill { id: id.to_owned(), name, description, tags, examples: texts(&front.examples) };
    Ok(SkillFile { skill, body: lines[end + 1..].join("\n").trim().to_owned(), folder })
}
