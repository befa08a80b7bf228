//! Cards of about 2 KB, whose words are as unevenly common as those of real text.

use serde_json::{Value, json};

pub const WORDS: u64 = 50_000;
const SYLLABLES: [&str; 48] = [
    "an", "ber", "ca", "con", "de", "dis", "el", "er", "fi", "for", "gen", "gra", "hi", "in", "ing", "ja", "ka", "la",
    "ly", "man", "mo", "ne", "nu", "o", "pe", "pro", "qui", "ra", "re", "sa", "ser", "sti", "ta", "ter", "tion", "u",
    "ver", "vo", "wa", "xe", "yo", "zi", "mé", "ßo", "да", "ко", "地", "図",
];

/// SplitMix64, so that each card is a function of its number.
struct Dice(u64);

impl Dice {
    fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// A rank below `limit`, by Zipf's law.
    fn rank(&mut self, limit: u64) -> u64 {
        (limit as f64).powf(self.roll() as f64 / u64::MAX as f64) as u64 - 1
    }

    fn words(&mut self, count: usize) -> String {
        (0..count).map(|_| word(self.rank(WORDS))).collect::<Vec<_>>().join(" ")
    }
}

pub fn word(rank: u64) -> String {
    let mut dice = Dice(rank);
    let syllables = if rank % 20 == 19 { SYLLABLES.len() } else { 42 } as u64;
    (0..2 + rank.max(1).ilog10().min(2)).map(|_| SYLLABLES[(dice.roll() % syllables) as usize]).collect()
}

pub fn card(number: u64, endpoint: &str, streaming: bool) -> Value {
    let mut dice = Dice(number << 20);
    let skill = |position| {
        let tags: Vec<String> = (0..3).map(|_| word(dice.rank(500))).collect();
        let id = format!("{}-{position}", word(dice.rank(2000)));
        json!({"id": id, "name": dice.words(2), "description": dice.words(18), "tags": tags, "examples": [dice.words(8), dice.words(8)]})
    };
    let skills: Vec<Value> = (0..3).map(skill).collect();
    json!({
        "name": format!("{} {number}", dice.words(2)),
        "description": dice.words(30),
        "version": "1.0.0",
        "provider": {"organization": dice.words(2), "url": "https://provider.example"},
        "supportedInterfaces": [{"url": endpoint, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": streaming, "pushNotifications": false},
        "defaultInputModes": ["text/plain", "application/json"],
        "defaultOutputModes": ["text/plain", "application/json"],
        "skills": skills,
    })
}
