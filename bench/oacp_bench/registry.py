"""Adding, reading, searching and probing agents."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

from .interfaces import browse
from .measure import fact, get, load, report, timed
from .processes import Lab, Server, check, wait_until


def add_fleet(panel: Server, fleet: Server, count: int) -> list[dict[str, Any]]:
    added = panel.call("/api/panel/sources", {"url": f"{fleet.url}/catalog/{count}", "managed": True})
    check(len(added["agents"]) == count, f"{len(added['agents'])} of {count} added: {added['failures'][:1]}")
    return list(added["agents"])


def run(lab: Lab) -> None:
    fleet, nginx = lab.peer("fleet"), lab.nginx()
    for count in (lab.size(1000), lab.size(100_000)):
        panel = lab.oacp()
        panel.wait_until_idle()
        fact("memory, idle", f"{panel.megabytes():9.0f} MB")
        with timed(f"add a catalog of {count:,}", panel, count):
            agents = add_fleet(panel, fleet, count)
        added_at = time.monotonic()
        panel.wait_until_idle()
        fact(f"memory, {count:,} agents, just added", f"{panel.megabytes():9.0f} MB")
        panel.stop()
        with timed(f"start with {count:,} agents", panel):
            panel.start("--no-probe")
        panel.wait_until_idle()
        reads(lab, panel, nginx, agents, fleet.call("/words"))
        fact(f"memory, {count:,} agents, after the reads", f"{panel.megabytes():9.0f} MB")
        browse(panel, f"{count:,} agents", ["/", "/agents"])
        if count == lab.size(100_000):
            probe(panel, fleet, count, added_at)
        register(lab, panel, fleet, count)
        panel.stop()


def reads(lab: Lab, panel: Server, nginx: Server, agents: list[dict[str, Any]], words: list[str]) -> None:
    def search(samples: list[str]) -> list[str]:
        return [f"/v1/agents?q={quote(word)}" for word in samples]

    sample = random.choices(agents, k=20_000)
    absent = [word[:3] + "q" + word[3:] + "j" for word in random.sample(words, 5000)]
    # Each part of these is common, so the index alone cannot rule them out.
    phrases = [" ".join(random.choices(words[100:2000], k=2)) for _ in range(5000)]
    check(panel.call(f"/v1/agents/{sample[0]['id']}")["card"]["name"] == sample[0]["name"], "a record's name")
    check(sample[0]["id"] in json.dumps(panel.call(search([sample[0]["name"]])[0] + "&limit=100")), "a search by name")
    check(not panel.call(search(absent)[0])["items"], "a search for an absent word")
    paths = {
        "get a record": [f"/v1/agents/{agent['id']}" for agent in sample],
        "list 20": ["/v1/agents"],
        "filter by tag": [f"/v1/agents?tag={quote(random.choice(agent['tags']))}" for agent in sample],
        "q, common words": search(random.choices(words[:300], k=5000)),
        "q, rare words": search(random.sample(words[10_000:], 5000)),
        "q, absent words": search(absent),
        "q, two words": search(phrases),
        "list 20 with cards": ["/v1/agents?full=true"],
    }
    for name, some in paths.items():
        answers = sorted((panel.fetch("GET", path)[1] for path in some[:21]), key=len)
        (lab.folder / f"{len(agents)}-{hash(name)}").write_bytes(answers[len(answers) // 2])
        baseline = load(lab, nginx, [get(f"/{len(agents)}-{hash(name)}", {})])
        report(f"{name}, {len(agents):,} agents", load(lab, panel, (get(path, {}) for path in some)), nginx=baseline)
    panel_paths = {
        "panel: search agents": [path.replace("/v1", "/api/panel") for path in paths["q, common words"]],
        "panel: an agent": [path.replace("/v1", "/api/panel") for path in paths["get a record"]],
        "AI Catalog": ["/.well-known/ai-catalog.json"],
    }
    for name, some in panel_paths.items():
        report(f"{name}, {len(agents):,} agents", load(lab, panel, map(get, some)))


def register(lab: Lab, panel: Server, fleet: Server, count: int) -> None:
    more = lab.size(2000)
    with timed(f"register {more:,} more, 16 at a time", panel, more), ThreadPoolExecutor(16) as pool:
        list(
            pool.map(lambda n: panel.call("/v1/agents", {"url": f"{fleet.url}/cards/{10 * (count + n)}"}), range(more))
        )


def probe(panel: Server, fleet: Server, count: int, added_at: float) -> None:
    """Makes every agent due at once, and waits until each has been probed."""

    def stale(cursor: str = "") -> str | None:
        """The cursor of the first page with an agent that has not been probed."""
        while True:
            page = panel.call(f"/v1/agents?limit=100&cursor={cursor}")
            if any(agent["checkedAt"] < began for agent in page["items"]):
                return cursor
            if not (cursor := page["nextCursor"]):
                return None

    def advance() -> bool:
        place[0] = stale(place[0] or "")
        return place[0] is None

    panel.stop()
    fleet.call("/hang/true", {})
    time.sleep(2)
    began = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    place: list[str | None] = [""]
    # The longest interval by which all are due already, with its spread of a fifth.
    panel.start("--probe-interval", str((time.monotonic() - added_at) / 1.2))
    with timed(f"probe {count:,} agents, a tenth hanging", panel, count):
        wait_until(advance, pause=1)
    fact("memory, while probing", f"{panel.megabytes():9.0f} MB")
    panel.stop()
    panel.start("--no-probe")
    panel.wait_until_idle()
