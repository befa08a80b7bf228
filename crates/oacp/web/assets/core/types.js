// The shapes of the panel's API, as far as the UI reads them. docs/api.md describes them. No browser loads this file.

/** @template T @typedef {{ items: T[], nextCursor?: string | null }} Page */

/**
 * @typedef {{
 *   version: string, name: string, publicUrl: string, apiBase: string,
 *   agents: { total: number, ok: number, down: number },
 *   tasks: { total: number, active: number },
 *   attention: { waiting: number, stalled: number, approvals: number },
 *   probe: { enabled: boolean, interval: number, overdue: number },
 *   panelTokenRequired: boolean, allowPrivateAgents: boolean, cardValidation: string,
 *   localMode: boolean, demo: boolean, publishing: boolean, delegation: boolean,
 * }} Summary
 * @typedef {{ at: string, succeeded: number, failed: number, canceled: number }} Hour
 * @typedef {{ text: string, breaking: boolean }} Difference
 * @typedef {{
 *   hours: Hour[], medianMs: number | null, p95Ms: number | null,
 *   failing: { agentId: string, agentName: string, failed: number }[],
 *   cardChanges: { agentId: string, agentName: string, at: string, differences: Difference[] }[],
 * }} Overview
 * @typedef {{ id: string, current: boolean, host: string, version: string, startedAt: string, configHash: string }} Replica
 * @typedef {{ at: string, user: string | null, address: string, action: string, status: number, requestId: string }} AuditEntry
 */

/**
 * @typedef {{
 *   id: string, url: string, name: string, description: string, skills: string[], tags: string[],
 *   status: "ok" | "down", cardHash: string, checkedAt: string, lastOkAt: string | null, failures: number,
 *   firstSeenAt: string, changedAt: string | null, lastError: string | null, managed: boolean, listed: boolean,
 *   sourceIds: string[], taskCount: number, activeTaskCount: number, lastTaskAt: string | null,
 * }} Agent
 * @typedef {{ id: string, name: string, description: string, tags: string[], examples?: string[] }} Skill
 * @typedef {{ url: string, protocolBinding: string, protocolVersion: string, tenant: string | null }} Interface
 * @typedef {{ name: string, type: string, header: string | null, tokenUrl: string | null, scopes: string[] }} Scheme
 * @typedef {{
 *   type: string, name?: string, username?: string, program?: string,
 *   tokenUrl?: string, clientId?: string, scopes?: string[], audience?: string, resource?: string,
 * }} Auth
 * @typedef {{ by: "hand" | "source" | "file", sourceId: string | null, sourceUrl: string | null, file: string | null }} SetBy
 * @typedef {{
 *   endpoint: string | null, endpointSetBy: SetBy | null, extensions: string[],
 *   auth: Auth | null, authOrigin: string | null, authSetBy: SetBy | null,
 *   headers: string[] | null, headersOrigin: string | null, headersSetBy: SetBy | null,
 * }} Connection
 * @typedef {{ at: string, ms: number, ok: boolean }} Probe
 * @typedef {{
 *   agent: Agent & { card: object }, cardText: string, skills: Skill[], interfaces: Interface[],
 *   endpoint: (Interface & { style: string, streaming: boolean }) | null, endpointError: string | null,
 *   security: Scheme[], requiredExtensions: string[],
 *   connection: Connection, managedSetBy: SetBy | null, listedSetBy: SetBy | null, listedOnlyLocally: boolean,
 *   lastCall: { worked: boolean, error: string | null } | null,
 *   findings: { code: string, message: string, fix: string }[], probes: Probe[],
 *   stats: { taskCount: number, activeTaskCount: number }, tasks: Task[],
 * }} AgentDetail
 * @typedef {{ at: string, hash: string, cardText: string, differences: Difference[] }} CardVersion
 * @typedef {{ url: string, reason: string }} Failure
 * @typedef {{
 *   id: string, url: string, fromFile: boolean, file: string | null, readAt: string | null, agentCount: number,
 *   failing: boolean, failures: Failure[], auth: Auth | null, headers: string[] | null, endpoint: string | null,
 *   listed: boolean | null, managed: boolean | null,
 * }} Source
 * @typedef {{ source: Source, agents: Agent[], failures: Failure[] }} Reading
 */

/**
 * @typedef {{
 *   id: string, agentId: string, agentName: string, endpoint: string | null, remoteTaskId: string | null,
 *   contextId: string | null, state: string, title: string, inputText: string, text: string, error: string | null,
 *   createdAt: string, updatedAt: string, direction: "outbound" | "inbound", conversationId: string,
 *   parentId: string | null, broadcastId: string | null, caller: string | null, sending: boolean, stalled: boolean,
 * }} Task
 * @typedef {{ type: "text", text: string, html: string | null }} TextPart
 * @typedef {{ type: "data", json: string }} DataPart
 * @typedef {{ type: "file", name: string | null, mediaType: string | null, size: number, href: string, image: boolean }} FilePart
 * @typedef {{ type: "link", name: string | null, mediaType: string | null, url: string }} LinkPart
 * @typedef {(TextPart | DataPart | FilePart | LinkPart) & { step: boolean }} Part
 * @typedef {{ role: "user" | "agent", name: string | null, parts: Part[] }} Block
 * @typedef {{ argsText: string | null, approve: object, reject: object }} Confirmation
 * @typedef {{ task: Task, blocks: Block[], progress: string[], confirmation: Confirmation | null }} Transcript
 * @typedef {{ number: number, at: string, kind: string, payload: Record<string, unknown> | null }} TaskEvent
 * @typedef {{
 *   at: string, method: string, url: string, durationMs: number | null, status: number | null, error: string | null,
 *   requestHeaders: Record<string, string>, requestBody: string | null, requestTruncated: boolean,
 *   responseHeaders: Record<string, string>, responseBody: string | null, responseTruncated: boolean,
 * }} Exchange
 * @typedef {{ events: TaskEvent[], eventCount: number, exchanges: Exchange[] }} Activity
 * @typedef {{ id: string, title: string, audience: string, total: number, createdAt: string }} Broadcast
 */

/**
 * @typedef {{
 *   alias: string, enabled: boolean, published: boolean, live: boolean, runner: string, description: string,
 *   endpoint: string, cardUrl: string, cardText: string | null, skills: Skill[],
 *   leftOff: { name: string, reason: string }[],
 * }} OwnAgent
 * @typedef {{
 *   enabled: boolean, baseUrl: string, catalogUrl: string, requirePairing: boolean, versions: string[],
 *   configPath: string | null, warnings: string[], agents: OwnAgent[],
 * }} Published
 * @typedef {{ id: string, name: string | null, agents: string[] | null, createdAt: string, lastUsedAt: string | null }} Caller
 * @typedef {{ id: string, title: string, tool: string, argumentsText: string, requestedBy: string, taskId: string | null, expiresAt: string }} Approval
 * @typedef {{ request: Approval, verdict: string, by: string | null, reason: string | null, at: string }} Decision
 */

export {};
