use super::*;

/// What `config check` says of a file that it refuses.
async fn fault(toml: impl AsRef<[u8]>) -> String {
    Setup::new().file("oacp.toml", toml).cli(&["config", "check"]).await.exits(1).stderr
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[tokio::test]
async fn the_starter_works_as_written_and_is_never_overwritten() {
    let setup = Setup::new();
    assert_has(setup.cli(&["init"]).await.exits(0).stderr, "as your own user");
    assert_has(setup.cli(&["init"]).await.exits(1).stderr, "already exists");
    let checked = setup.cli(&["config", "check"]).await.exits(0);
    assert_has(checked.stdout, "shout");
    assert_eq!(checked.stderr, "");
    assert_eq!(setup.start().await.cli(&["send", "shout", "hello"]).await.ok(), "HELLO\n");
}

#[tokio::test]
async fn a_typo_stops_the_start_with_its_line_and_the_nearest_key() {
    let setup = Setup::new().config("[gateway]\n\nrequire_paring = true\n");
    assert_has(setup.refusal().await, "line 3: gateway.require_paring: unknown key; did you mean require_pairing?");
}

#[tokio::test]
async fn each_fault_names_its_key() {
    for (toml, expected) in [
        ("[agents.a]\necho = true\na2a = { publish = true }", "line 3: agents.a.a2a.publish: unknown key"),
        ("[agent.a]\necho = true", "did you mean agents?"),
        ("[agents.Notes]\necho = true", "agents.Notes: an alias is 1 to 63"),
        (&format!("[agents.{}]\necho = true", "a".repeat(64)), "an alias is 1 to 63"),
        ("[agents.a]", "exactly one runner"),
        ("[agents.a]\necho = true\ncommand = ['cat']", "exactly one runner"),
        ("[agents.a]\ncommand = 'cat'", "line 2: agents.a.command: expected a list"),
        ("[agents.a]\ncommand = []", "agents.a.command: name a program"),
        ("[agents.a]\necho = true\ntimeout_secs = 0", "agents.a.timeout_secs: expected a whole number above"),
        ("[gateway]\nport\u{a0}= 1", "no-break space"),
        ("[agents.a]\necho = true\nskill_bundles = ['op']\n[skill_bundles.ops]", "did you mean ops?"),
        ("[agents.a]\nmodel_provider = 'openai.none'", "there is no provider named"),
        ("[agents.a]\necho = true\nidentity = { aieos_path = 'gone.json' }", "agents.a.identity: cannot read"),
        ("[mcp]\nrisk_profile = 'none'", "mcp.risk_profile: there is no risk profile"),
        ("[risk_profiles.a]\nlevel = 'ful'", "line 2: risk_profiles.a.level"),
        ("[mcp_servers.a]", "exactly one of command and url"),
        ("[a2a.server]\nversions = ['2.0']", "a2a.server.versions[0]"),
        ("[a2a.server]\ndefault_agent = 'none'", "there is no agent named"),
        ("[a2a.server]\npublic_base_url = 'example.com'", "starts with http"),
        ("[gateway]\npaired_tokens = ['']", "the token is empty"),
        ("[gateway]\npaired_tokens = ['${UNSET}']", "UNSET is not set"),
        ("[gateway\n", "line 1"),
    ] {
        assert_has(fault(toml).await, expected);
    }
    assert_lacks(fault("[gateway]\npaired_tokens = 'hush-hush'").await, "hush");
    assert_has(fault(b"# caf\xe9\n").await, "is not UTF-8 text");
}

#[tokio::test]
async fn what_cannot_work_or_does_nothing_is_a_warning() {
    let setup = Setup::new().config(
        "agents.a = { command = ['no-such-program'], env.KEY = '${UNSET}', risk_profile = 'x', a2a.published = true }
         agents.b = { command = ['cat'], cwd = 'nowhere' }
         agents.c = { model_provider = 'openai.m' }
         providers.models.openai.m = { model = 'm', api_key = '${NO_KEY}' }",
    );
    let said = setup.cli(&["config", "check"]).await.exits(0).stderr;
    for part in
        ["no program \"no-such-program\"", "UNSET is", "ignores risk_profile", "not served", "no folder", "NO_KEY"]
    {
        assert_has(&said, part);
    }
}

#[tokio::test]
async fn a_file_from_windows_reads_the_same() {
    let clean = file("[agents.a]\necho = true\ndescription = '''\nCafé\nau lait'''");
    let windows = clean.replace('\n', "\r\n");
    let check = async |bytes: &[u8]| Setup::new().file("oacp.toml", bytes).cli(&["config", "check"]).await.ok();
    let expected = check(clean.as_bytes()).await;
    assert_eq!(check(format!("\u{feff}{windows}").as_bytes()).await, expected);
    assert_eq!(check(&utf16(&windows)).await, expected);
}

#[tokio::test]
async fn a_flag_beats_a_variable_and_paths_start_at_the_file() {
    let unused = Port::reserve();
    let toml = format!("gateway.port = {}\n{}", unused.number, file(&script("note", "cat note", "cwd = 'work'")));
    let setup = Setup::new().config("broken").file("etc/real.toml", toml).file("etc/work/note", "found");
    let setup = setup.env("OACP_CONFIG", "missing.toml");
    assert_has(setup.refusal().await, "cannot read missing.toml");
    let oacp = setup.flags(&["--config", "etc/real.toml"]).start().await;
    assert_eq!(answer(&Client::new(&oacp, "note").send("x").await), "found");
}

#[tokio::test]
async fn a_signal_reloads_and_a_bad_file_changes_nothing() {
    let oacp = serving("").await;
    oacp.write("oacp.toml", file(&script("new", "cat", "")));
    oacp.process.signal(Signal::HUP);
    until("the new card", async || oacp.anonymous().get(&format!("/a2a/new{CARD_PATH}")).await.status == 200).await;

    oacp.write("oacp.toml", file("enabeld = true"));
    assert_has(oacp.cli(&["reload"]).await.exits(1).stderr, "did you mean enabled?");
    oacp.write("oacp.toml", file("listen = '127.0.0.1:0'"));
    assert_has(oacp.panel().post("/reload", json!({})).await.is(422)["detail"].str(), "restart");
    assert_eq!(answer(&Client::new(&oacp, "new").send("still here").await), "still here");
}
