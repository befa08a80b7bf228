// The fields for an agent's credentials. They start out as what its card asks for.

import { component } from "../../core/vnode.js";
import { field, labelled, select } from "../../ui/forms.js";

/** @import { Auth, Scheme } from "../../core/types.js" */
/** @import { Values } from "../../ui/forms.js" */

/** Each kind's fields, by the name that the API gives them. The last is the secret.
 * @type {Record<string, { label: string, fields: Record<string, string> }>} */
const KINDS = {
  bearer: { label: "Bearer token", fields: { token: "Token" } },
  header: { label: "API key in a header", fields: { name: "Header name", value: "Key" } },
  basic: { label: "User name and password", fields: { username: "User name", password: "Password" } },
  oauth2: {
    label: "OAuth 2 client credentials",
    fields: {
      tokenUrl: "Token URL",
      scopes: "Scopes",
      audience: "Audience",
      resource: "Resource",
      clientId: "Client id",
      clientSecret: "Client secret",
    },
  },
};
const OPTIONAL = ["scopes", "audience", "resource"];

/** @param {{ type: string }} auth */
export const isSupported = ({ type }) => Object.hasOwn(KINDS, type);

/** @param {{ type: string, program?: string }} auth */
export function authLabel(auth) {
  if (auth.program) return `Token from the command ${auth.program}`;
  return (isSupported(auth) && KINDS[auth.type]?.label) || auth.type;
}

export const authFields = component(() => {
  /** @type {string | undefined} */
  let chosen;
  return (/** @type {{ schemes: Scheme[], stored: Auth | null }} */ { schemes, stored }) => {
    const type = chosen ?? (stored ? "keep" : (schemes.find(isSupported)?.type ?? "none"));
    const schemeOf = (/** @type {string} */ kind) => schemes.find((scheme) => scheme.type === kind);
    /** @type {[string, string][]} */
    const choices = Object.entries(KINDS).map(([kind, { label }]) => [
      kind,
      schemeOf(kind) ? `${label} (the card asks for this)` : label,
    ]);
    choices.unshift(["none", "None"]);
    if (stored) choices.unshift(["keep", `Keep what is stored: ${authLabel(stored)}`]);
    const oninput = (/** @type {{ currentTarget: { value: string } }} */ event) => (chosen = event.currentTarget.value);
    return [
      labelled("Credentials", select(choices, { name: "auth", value: type, oninput })),
      inputs(type, schemeOf(type), stored?.type === type ? stored : null),
    ];
  };
});

/** @param {string} type @param {Scheme | undefined} scheme @param {Auth | null} stored */
function inputs(type, scheme, stored) {
  /** @type {Record<string, string | string[] | null | undefined>} */
  const known = { name: scheme?.header, tokenUrl: scheme?.tokenUrl, scopes: scheme?.scopes, ...stored };
  return Object.entries(KINDS[type]?.fields ?? {}).map(([name, label], index, all) => {
    const required = !OPTIONAL.includes(name);
    const attrs = { key: name, name: `auth.${name}`, required, placeholder: required ? null : "Optional" };
    return index < all.length - 1
      ? field(label, { ...attrs, value: [known[name] ?? []].flat().join(" ") })
      : field(
          label,
          { ...attrs, type: "password", autocomplete: "new-password" },
          "Stored encrypted, and never shown again.",
        );
  });
}

/** The `auth` to send: undefined keeps what is stored, and null removes it. @param {Values} values */
export function readAuth({ text, words, data }) {
  const type = text("auth");
  const kind = KINDS[type];
  if (!kind) return type === "none" ? null : undefined;
  // A password may begin or end with a space; a pasted token does so only by accident.
  const read = (/** @type {string} */ name) =>
    name === "password" ? data.get("auth.password") : (name === "scopes" ? words : text)(`auth.${name}`);
  const members = Object.keys(kind.fields).map((name) => [name, read(name)]);
  return { type, ...Object.fromEntries(members.filter(([name, value]) => value || !OPTIONAL.includes(String(name)))) };
}
