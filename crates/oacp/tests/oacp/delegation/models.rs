//! A model as a published agent.

use super::provider::*;
use super::*;

#[tokio::test]
async fn a_model_streams_and_remembers_its_context() {
    let model = model(|_| says("one two"));
    let keys = r#"instructions = 'Be brief.'
                  identity.aieos_inline = '{"identity": {"bio": "A poet."}}'"#;
    let oacp = serving(&bot(&model, keys)).await;
    let client = Client::new(&oacp, "bot");
    let events = client.call("SendStreamingMessage", wire::send("first")).events().await.rest().await;
    assert_eq!(events.iter().filter(|event| event["result"]["artifactUpdate"].is_object()).count(), 3);
    let context = json!({"contextId": events[0]["result"]["task"]["contextId"]});
    assert_eq!(answer(&client.send_with("second", context).await), "one two");

    let seen = &model.seen(COMPLETIONS)[1];
    seen.body.assert(json!({"model": "tiny", "stream": true, "tools": null}));
    assert_eq!(seen.header("authorization"), "Bearer hush-key");
    assert_eq!(seen.body["messages"].each("role"), ["system", "user", "assistant", "user"]);
    let said = seen.body["messages"].each("content");
    assert_eq!(said[1..], ["first", "one two", "second"]);
    ["Be brief.", "A poet."].iter().for_each(|part| assert_has(said[0], part));
}

#[tokio::test]
async fn skills_are_listed_and_read_on_demand() {
    let model = obedient();
    let setup = Setup::new().config(&file(&bot(&model, "skill_bundles = ['s']\n[skill_bundles.s]")));
    let oacp = setup
        .file("shared/skills/s/tea/SKILL.md", "---\nname: Tea\ndescription: Brews.\n---\nBoil water.")
        .start()
        .await;
    let wanted =
        json!([["read_skill", {"name": "tea"}], ["read_skill", {"name": "../x"}], ["a2a_discover", {}], ["rm", {}]]);
    let results = reported(&Client::new(&oacp, "bot").send(&wanted.to_string()).await);
    for (result, part) in results.iter().zip(["Boil water.", "no skill named", "turned off", "no tool named"]) {
        assert_has(result, part);
    }
    let first = &model.seen(COMPLETIONS)[0];
    assert_eq!((results.len(), offered(first)), (4, vec!["read_skill"]));
    assert_has(&first.text, "tea: Brews.");
    assert_lacks(&first.text, "Boil");
}

#[tokio::test]
async fn a_busy_provider_is_tried_again_and_a_refusal_is_for_the_operator() {
    let model = model(|seen| match seen.earlier {
        0 => Answer::status(429).header("retry-after", "0"),
        1 => Answer::status(503),
        2 => says("at last"),
        _ => Answer::http(401, "application/json", r#"{"error": {"message": "hush-key has no credit"}}"#),
    });
    let oacp = serving(&bot(&model, "")).await;
    let client = Client::new(&oacp, "bot");
    assert_eq!(answer(&client.send("hi").await), "at last");
    let failed = client.send("hi").await;
    assert_has(reason(&failed), "model failed");
    assert_lacks(failed.to_string(), "credit");
    assert_has(oacp.task(&failed).await.to_string(), "******** has no credit");
    assert_eq!(model.seen(COMPLETIONS).len(), 4);
}

#[tokio::test]
async fn half_an_answer_is_never_a_success() {
    const HALF: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"half\"}}]}\n\n";
    let model = model(|seen| match seen.earlier {
        0 => frames([json!({"content": "half"})].into_iter(), "length"),
        1 => Answer::http(200, "text/event-stream", HALF),
        2 => Answer::http(
            200,
            "text/event-stream",
            format!("{HALF}data: {{\"error\":{{\"message\":\"x\"}}}}\n\ndata: [DONE]\n\n"),
        ),
        _ => Answer::http(200, "text/html", "<html>a login page"),
    });
    let oacp = serving(&bot(&model, "")).await;
    for why in ["token limit", "model failed", "model failed", "model failed"] {
        assert_has(reason(&Client::new(&oacp, "bot").send("hi").await), why);
    }
}

#[tokio::test]
async fn tool_rounds_are_bounded() {
    let model = model(|_| calls(vec![("again".into(), json!({}))]));
    let oacp = serving(&bot(&model, "max_tool_rounds = 2")).await;
    assert_has(reason(&Client::new(&oacp, "bot").send("hi").await), "after 2 rounds");
    assert_eq!(model.seen(COMPLETIONS).len(), 3);
}

#[tokio::test]
async fn memory_holds_the_latest_turns_that_fit() {
    let model = model(|_| says("ok"));
    let oacp = serving(&bot(&model, "memory_bytes = 10")).await;
    let client = Client::new(&oacp, "bot");
    let context = json!({"contextId": client.send("first").await["contextId"]});
    client.send_with("second", context.clone()).await;
    client.send_with("third", context.clone()).await;
    reload(&oacp, &file(&bot(&model, "memory_bytes = 0"))).await;
    client.send_with("fourth", context).await;
    let seen = model.seen(COMPLETIONS);
    assert_eq!(seen[2].body["messages"].each("content")[1..], ["second", "ok", "third"]);
    assert_eq!(seen[3].body["messages"].each("content")[1..], ["fourth"]);
}

#[tokio::test]
async fn a_skills_files_are_read_and_nothing_beyond_them() {
    let model = obedient();
    let setup = Setup::new()
        .config(&file(&bot(&model, "skill_bundles = ['s']\n[skill_bundles.s]\ndirectory = 's'")))
        .file("kept/tea/SKILL.md", "---\nname: Tea\ndescription: Brews.\n---\nSee kinds/green.md.")
        .file("kept/tea/kinds/green.md", "\u{feff}80 degrees")
        .file("kept/tea/.env", "hush")
        .file("kept/teapot/note", "hush")
        .file("s/README", "");
    let links = [("s/tea", "../kept/tea"), ("s/tea/in", "kinds/green.md"), ("s/tea/out", "../teapot")];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, setup.path(link)).unwrap();
    }
    let outside = setup.path("kept/teapot/note").display().to_string();
    let oacp = setup.start().await;
    let paths = ["./kinds/green.md", "in", ".", "../teapot/note", "out/note", "out", ".env", &outside, "none"];
    let wanted = json!(paths.map(|path| json!(["read_skill", {"name": "tea", "path": path}])));
    let results = reported(&Client::new(&oacp, "bot").send(&wanted.to_string()).await);
    assert_eq!(results[..3], ["80 degrees", "80 degrees", "SKILL.md\nin\nkinds/\nout"]);
    results[3..].iter().for_each(|result| assert_has(result, "has no file"));
}

#[tokio::test]
async fn the_servers_own_files_are_no_part_of_a_skill() {
    let model = obedient();
    let setup = Setup::new()
        .config(&file(&bot(&model, "skill_bundles = ['s']\n[skill_bundles.s]\ndirectory = 's'")))
        .file("SKILL.md", "---\nname: Tea\ndescription: Brews.\n---\nBoil water.")
        .file("s/README", "");
    std::os::unix::fs::symlink("..", setup.path("s/tea")).unwrap();
    let oacp = setup.start().await;
    let wanted = json!(["SKILL.md", "oacp.toml"].map(|path| json!(["read_skill", {"name": "tea", "path": path}])));
    let results = reported(&Client::new(&oacp, "bot").send(&wanted.to_string()).await);
    assert_has(&results[0], "Boil water.");
    assert_has(&results[1], "has no file");
}

#[tokio::test]
async fn no_secret_that_a_provider_or_a_tool_server_quotes_is_kept_or_logged() {
    let model =
        model(|_| Answer::http(401, "application/json", r#"{"error": {"message": "bad hush\u002dkey, hush-key"}}"#));
    let server = Mock::empty();
    server.on("/mcp", |_| Answer::Error(-32000, "bad token hush-token"));
    let remote = format!("url = '{}'\ntoken = 'hush-token'", server.at("/mcp"));
    let program = "command = ['sh', '-c', 'echo bad $API_TOKEN in $REGION >&2']\n\
                   env = { API_TOKEN = 'hush-token', REGION = 'eu-west-1' }";
    for (tables, kept) in [
        (String::new(), "bad ********, ********"),
        (format!("mcp_servers = ['s']\n[mcp_servers.s]\n{remote}"), "bad token ********"),
        (format!("mcp_servers = ['s']\n[mcp_servers.s]\n{program}"), "bad ******** in eu-west-1"),
    ] {
        let mut oacp = Setup::new().config(&file(&bot(&model, &tables))).flags(&["--log-level", "trace"]).start().await;
        let failed = Client::new(&oacp, "bot").send("hi").await;
        let recorded = oacp.task(&failed).await.to_string();
        assert_has(&recorded, kept);
        assert_lacks(recorded + &oacp.stop().await.stderr, "hush");
    }
}
