//! What a check found.

use std::fmt;

use oacp_protocol::text::excerpt;
use oacp_protocol::{Finding, Findings};
use serde::{Serialize, Serializer};
use url::Url;

use crate::cli::terminal::counted;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    Skipped,
    /// The agent does not do what its card says, or a strict check could not tell.
    Fault,
}

#[derive(Serialize)]
struct Step {
    name: String,
    verdict: Verdict,
    detail: String,
}

#[derive(Serialize)]
pub struct Report {
    url: Url,
    pub name: Option<String>,
    ok: bool,
    checks: Vec<Step>,
    #[serde(serialize_with = "views")]
    pub findings: Findings,
}

fn views<S: Serializer>(findings: &Findings, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(findings.iter().map(Finding::view))
}

impl Report {
    pub fn new(url: &Url) -> Self {
        Self { url: url.clone(), name: None, ok: false, checks: Vec::new(), findings: Findings::default() }
    }

    pub fn add(&mut self, name: &str, verdict: Verdict, detail: impl AsRef<str>) {
        self.checks.push(Step { name: excerpt(name, 60), verdict, detail: excerpt(detail.as_ref(), 1000) });
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.checks.iter().filter(|step| step.verdict == verdict).count()
    }

    /// The first check is the card's.
    fn checked_only_the_card(&self) -> bool {
        self.count(Verdict::Ok) == 1 && self.count(Verdict::Fault) == 0
    }

    /// Settles whether the agent passes.
    pub fn conclude(&mut self, strict: bool) -> bool {
        if strict && self.checked_only_the_card() {
            self.add("endpoints", Verdict::Fault, "every one was skipped, and --strict needs one that can be tried");
        }
        self.ok = self.count(Verdict::Fault) == 0 && (!strict || self.findings.is_empty());
        self.ok
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}\n", excerpt(self.name.as_deref().unwrap_or(self.url.as_str()), 200))?;
        let width = self.checks.iter().map(|step| step.name.chars().count()).max().unwrap_or(0);
        for Step { name, verdict, detail } in &self.checks {
            let mark = match verdict {
                Verdict::Ok => "ok",
                Verdict::Skipped => "skip",
                Verdict::Fault => "FAULT",
            };
            writeln!(f, "{mark:<6}{name:<width$}  {detail}")?;
        }
        for finding in self.findings.iter() {
            writeln!(f, "\nFinding: {}\n    Fix: {}", finding.message(), finding.fix())?;
        }
        let (faults, findings) = (self.count(Verdict::Fault), self.findings.iter().count());
        let tally = format!("{}, {}", counted(faults, "fault"), counted(findings, "finding"));
        let outcome = if !self.ok {
            "Failed"
        } else if self.checked_only_the_card() {
            "Only the card was checked"
        } else {
            "Passed"
        };
        write!(f, "\n{outcome}: {tally}")?;
        let skipped = self.checks.iter().filter(|step| step.verdict == Verdict::Skipped);
        let skipped: Vec<&str> = skipped.map(|step| step.name.as_str()).collect();
        if skipped.is_empty() { Ok(()) } else { write!(f, "\nNot checked: {}", skipped.join(", ")) }
    }
}
