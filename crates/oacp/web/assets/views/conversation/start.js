// The first message of a conversation, to a registered agent or to one of our own.

import { change, path } from "../../core/api.js";
import { navigate, param } from "../../core/router.js";
import { h } from "../../core/vnode.js";
import { emptyState, pageHeader } from "../../ui/layout.js";
import { live, notFound } from "../../ui/live.js";
import { exampleLinks } from "../agents/parts.js";
import { agentHref, taskHref } from "../tasks/table.js";
import { composer } from "./composer.js";

/** @import { AgentDetail, Published, Skill } from "../../core/types.js" */

/** @param {string} id */
export function startView(id) {
  if (!id.startsWith("own:")) {
    return live(
      { path: path`/agents/${id}`, on: [`agent:${id}`], isPage: true },
      (/** @type {AgentDetail} */ { agent, skills }) => start(id, agent.name, agent.description, skills),
    );
  }
  return live({ path: "/published", on: ["config"], isPage: true }, (/** @type {Published} */ { agents }) => {
    const own = agents.find(({ alias }) => `own:${alias}` === id);
    return own ? start(id, own.alias, own.description, own.skills) : notFound("No agent here has this alias.");
  });
}

/** @param {string} id @param {string} name @param {string} description @param {Skill[]} skills */
function start(id, name, description, skills) {
  const send = async (/** @type {string} */ body) =>
    navigate(taskHref((await change("POST", path`/agents/${id}/tasks`, body)).task));
  const examples = exampleLinks(
    id,
    skills.flatMap((skill) => skill.examples ?? []),
  );
  const box = composer({ draftId: id, label: "Write a message", suggestion: param("text"), send, takesFocus: true });
  const welcome = emptyState("agents", name.slice(0, 200), description.slice(0, 600), examples);
  return [
    pageHeader({ title: "New conversation", parent: [agentHref(id), name] }),
    h("div.conversation", h("div.thread", h("div.scroller.welcome", welcome), h("div.reply", box))),
  ];
}
