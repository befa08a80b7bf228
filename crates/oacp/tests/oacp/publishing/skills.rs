//! What a card takes from skill bundles and identities.

use super::config::utf16;
use super::*;

fn skill(front: &str) -> String {
    format!("---\nname: Café\ndescription: Brews.\n{front}\n---\n\nThe body.\n")
}

fn exposing(alias: &str, bundles: &str, names: &[&str]) -> String {
    script(alias, "cat", &format!("skill_bundles = [{bundles}]\na2a.exposed_skills = {}", json!(names)))
}

#[tokio::test]
async fn a_skill_is_shown_only_when_named_carried_and_valid() {
    let names = ["good", "broken", "nameless", "barred", "elsewhere", "absent"];
    let bundles =
        "[skill_bundles.ops]\nexclude = ['barred', 'mispelt']\n[skill_bundles.other]\ninclude = ['elsewhere']\n";
    let agents = exposing("b", "'ops'", &names) + &exposing("a", "'other'", &["elsewhere", "spare"]);
    let mut setup = Setup::new().config(&file(&(agents + &exposing("bare", "", &["good"]) + bundles)));
    for folder in ["ops/good", "ops/barred", "ops/unnamed", "other/elsewhere", "other/spare"] {
        setup = setup.file(&format!("shared/skills/{folder}/SKILL.md"), skill("tags: [x, y]\ncategory: z"));
    }
    setup.write("shared/skills/ops/broken/SKILL.md", skill("tags: [x"));
    setup.write("shared/skills/ops/nameless/SKILL.md", "---\ndescription: d\n---\n");
    setup.write("shared/skills/ops/plain/SKILL.md", "No front matter.");
    let oacp = setup.start().await;

    let good = json!({"id": "good", "name": "Café", "description": "Brews.", "tags": ["x", "y", "z", "ops"]});
    assert_eq!(card(&oacp, "b").await["skills"], json!([good]));
    assert_eq!(card(&oacp, "bare").await["skills"], json!([]));
    let catalog = oacp.anonymous().get("/.well-known/agents-card.json").await.is(200);
    catalog["skills"].assert(json!([{"id": "a/elsewhere"}, {"id": "b/good", "tags": ["x", "y", "z", "ops", "b"]}]));
    let aliases: Vec<_> =
        catalog["supportedInterfaces"].each("url").iter().map(|url| url.rsplit('/').next().unwrap()).collect();
    assert_eq!(aliases, ["agents-card.json", "a", "b", "bare", "echo"]);

    let published = oacp.panel().get("/published").await.is(200);
    assert_eq!(published["agents"][1]["leftOff"].each("name"), names[1..]);
    for told in [oacp.process.output(), published["warnings"].to_string()] {
        for part in
            ["a2a_exposed_skills_without_bundles", "invalid front matter", "leaves it out", "mispelt", "plain/SKILL.md"]
        {
            assert_has(&told, part);
        }
    }
}

#[tokio::test]
async fn front_matter_is_read_as_people_write_it() {
    let usual = skill("tags: [3.10, no]");
    let forms = [
        ("windows", format!("\u{feff}{}", usual.replace('\n', "\r\n")).into_bytes()),
        ("wide", utf16(&usual.replace('\n', "\r\n"))),
        ("padded", format!("\n{}", usual.replace('\n', "  \n")).into_bytes()),
        ("returns", usual.replace('\n', "\r").into_bytes()),
        ("commas", skill("tags: 3.10, no").into_bytes()),
        ("categories", skill("tags:\ncategory: ['3.10', no]").into_bytes()),
        ("foreign", skill("tags: [3.10, no]\nlicense: MIT\nexamples:\n  - input: a\n    output: b").into_bytes()),
    ];
    let names = forms.each_ref().map(|(name, _)| *name);
    let setup = Setup::new().config(&file(&(exposing("a", "'s'", &names) + "[skill_bundles.s]\ndirectory = 's'")));
    forms.iter().for_each(|(name, bytes)| setup.write(&format!("s/{name}/SKILL.md"), bytes));
    let expected =
        names.map(|id| json!({"id": id, "name": "Café", "description": "Brews.", "tags": ["3.10", "no", "s"]}));
    assert_eq!(card(&setup.start().await, "a").await["skills"], json!(expected));
}

#[tokio::test]
async fn the_description_falls_back_through_the_identity() {
    let cases = [
        ("description = 'Given.'", json!({"bio": "Bio."}), "Given."),
        ("", json!({"bio": "Bio.", "names": {"full": "Full"}}), "Bio."),
        ("", json!({"bio": {"origin": "x"}, "names": {"full": "Full", "first": "F"}}), "Full"),
        ("", json!({"names": {"first": "Tea", "last": "Pot", "nickname": "N"}}), "Tea Pot"),
        ("", json!({"names": {"nickname": "Nick"}}), "Nick"),
        ("", json!({}), "Agent 'a5'."),
    ];
    let tables = cases.iter().enumerate().map(|(n, (keys, identity, _))| {
        script(&format!("a{n}"), "cat", &format!("{keys}\nidentity.aieos_inline = '{}'", json!({"identity": identity})))
    });
    let on_disk = script("wide", "cat", "identity = { format = 'aieos', aieos_path = 'me.json' }");
    let setup = Setup::new().config(&file(&(tables.collect::<String>() + &on_disk)));
    let oacp = setup.file("me.json", utf16(r#"{"identity": {"bio": "Café."}}"#)).start().await;
    for (n, (.., expected)) in cases.iter().enumerate() {
        assert_eq!(card(&oacp, &format!("a{n}")).await["description"], *expected);
    }
    assert_eq!(card(&oacp, "wide").await["description"], "Café.");
}
