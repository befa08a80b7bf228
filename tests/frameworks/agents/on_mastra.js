import { Mastra } from "@mastra/core";
import { Agent } from "@mastra/core/agent";
import { InMemoryStore } from "@mastra/core/storage";
import { createTool } from "@mastra/core/tools";
import { MastraServer } from "@mastra/express";
import { Memory } from "@mastra/memory";
import { InMemoryTaskStore } from "@mastra/server/a2a/store";
import express from "express";
import { z } from "zod";

const add = createTool({
  id: "add",
  description: "Adds two numbers.",
  inputSchema: z.object({ a: z.number(), b: z.number() }),
  execute: async ({ a, b }) => a + b,
});

const ask = createTool({
  id: "ask",
  description: "Asks the user.",
  inputSchema: z.object({ message: z.string() }),
  suspendSchema: z.object({ message: z.string() }),
  resumeSchema: z.string(),
  execute: async ({ message }, { agent }) => agent.resumeData ?? agent.suspend({ message }),
});

const scripted = new Agent({
  id: "scripted",
  name: "scripted",
  instructions: "Follow the script.",
  model: { id: "local/scripted", url: process.env.OPENAI_BASE_URL, apiKey: process.env.OPENAI_API_KEY },
  tools: { add, ask },
  memory: new Memory(),
});

const app = express().use(express.json());
const mastra = new Mastra({ agents: { scripted }, storage: new InMemoryStore() });
await new MastraServer({ app, mastra, taskStore: new InMemoryTaskStore() }).init();
app.listen(Number(process.argv[3]), "127.0.0.1");
