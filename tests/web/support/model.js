import { openEvents, serve } from "./http.js";

/**
 * An OpenAI-compatible model that calls `a2a_send` once, and then says that it is done.
 * @param {import("./http.js").Scope} scope @param {object} args the call's arguments
 */
export function startModel(scope, args) {
  return serve(scope, (_, response, body) => {
    const hasResult = JSON.parse(body).messages.at(-1).role === "tool";
    const call = {
      index: 0,
      id: "call",
      type: "function",
      function: { name: "a2a_send", arguments: JSON.stringify(args) },
    };
    const send = openEvents(response);
    send({
      choices: [{ index: 0, delta: hasResult ? { content: "The team has answered." } : { tool_calls: [call] } }],
    });
    send({ choices: [{ index: 0, delta: {}, finish_reason: hasResult ? "stop" : "tool_calls" }] });
    response.end("data: [DONE]\n\n");
  });
}
