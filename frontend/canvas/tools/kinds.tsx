/** What the tool dialog needs to know of each kind of tool. The server's side is in workflows/tools/. */
import { BookOpen, Calculator, FileCode, FlaskConical, Globe, ListPlus, type LucideIcon, Server, Sigma, SquareTerminal, TableProperties, TextSearch, Workflow } from "lucide-react";
import type { ComponentType } from "react";

import { draft } from "../draft/store";
import type { Action, ActionKind } from "../graph/types";
import type { Check, FormPart, Mistakes, ToolForm } from "./form";
import { Audience, type FilledPart, OwnRows, OwnRowsOfEach } from "./FixedFields";
import { toParameters } from "./inputs";
import { ConnectionField, HttpExtras, HttpFields, McpFields, SimulationFields, SqlFields, TableFields } from "./KindFields";
import { SourceField } from "./SourceField";
import { successChecks, toSuccess } from "./success";
import { SuccessFields } from "./SuccessFields";
import { unlessEmpty } from "./valueKinds";
import { MAX_TABLES } from "./words";

/** A curl command and an OpenAPI file are ways to make tools of the kind "http". */
export type Way = ActionKind | "curl" | "openapi";
type Fields = ComponentType<FormPart & { mistakes: Mistakes }>;
type Kind = {
  icon: LucideIcon;
  label: string;
  about: string;
  onlyReads?: true;
  onlyWrites?: true;
  isNeverPolled?: true;
  hasOwnInputs?: true; // which the builder lists in the dialog
  hasValueKinds?: true; // its inputs, and parts of its reply, can be set as money
  hasUnknownInputs?: true; // so the one with a limit for approval is typed, not chosen
  Source?: Fields; // above the tool's name
  Details?: Fields; // below its description
  Whose?: ComponentType<FilledPart>; // keeps it to the requester's own rows or documents
  Extras?: Fields; // at the end
  saved?: (form: ToolForm) => Partial<Action>; // its own fields in the workflow file
  wording?: (form: ToolForm) => [name: string, description: string] | false; // as suggested
  inputNames?: (form: ToolForm) => string[]; // as the server names them
  fixable?: (form: ToolForm) => string[]; // the inputs that Handrail can fill in, if they are not its `parameters`
  checks?: (form: ToolForm) => Check[];
};

/** The fields of every kind, before any is filled in. */
export const BLANK = {
  ...{ fixed: {}, owner: null, owners: {}, audience: null },
  ...{ description: "", method: "GET", url: "", connection: "", headers: [], query: [], body: "json", as_file: false, tool: "" },
  ...{ table: "", tables: [], match: [], change: [], how: {}, collection: "", workflow: "", reply: "", polling: false, can_be_undone: false, safe_to_repeat: false, receipt: "", no_receipt: false, confirm: false, parameters: { type: "object" } },
};

const foundBy = (match: string[]) => (match.length ? ` by ${match.join(" and ")}` : "");
function changeInput({ match, how }: ToolForm, column: string): string {
  const name = Object.hasOwn(how, column) ? `${how[column] === "add" ? "add to" : "take from"} ${column}` : column;
  return match.includes(name) ? `new ${name}` : name;
}
const NO_VALUE = "Give the fixed value, or choose another from the list.";
const exceptOwner = ({ owner }: ToolForm, names: string[]) => names.filter((name) => name !== owner?.column);
const needsOwnerValue = ({ owner }: ToolForm): Check => ["owner", owner && !owner.value.trim(), NO_VALUE];
const ownersOf = ({ tables, owners }: ToolForm) => Object.entries(owners).filter(([name]) => tables.some((table) => table.toLowerCase() === name.toLowerCase()));
const needsMatch = ({ table, match, owner }: ToolForm): Check => ["match", table && !match.length && !owner, "Tick at least one column to find rows by."];
const needsChange = ({ table, change }: ToolForm): Check => ["change", table && !change.length, "Tick at least one column."];

/** In the order in which they are offered. */
export const KINDS: Record<Way, Kind> = {
  table_find: {
    icon: TextSearch, label: "Look up in a table", about: "Finds rows, such as an order.", onlyReads: true, Source: TableFields, Whose: OwnRows,
    saved: ({ table, match, owner }) => ({ table, match, change: [], owner: owner ?? undefined }),
    fixable: (form) => exceptOwner(form, form.match),
    wording: ({ table, match }) => !!table && [`Find in ${table}`, `Finds rows in the table “${table}”${foundBy(match)}.`],
    checks: (form) => [needsMatch(form), needsOwnerValue(form)],
  },
  knowledge: {
    icon: BookOpen, label: "Search documents", about: "Finds passages, such as in your policies.", onlyReads: true, isNeverPolled: true,
    Source: ({ form, set, mistakes }) => <SourceField label="Documents" source="collection" value={form.collection} mistake={mistakes.source} onChange={(collection) => set({ collection })} />,
    Whose: Audience,
    saved: ({ collection, audience }) => ({ collection, audience: audience ?? undefined }),
    fixable: () => ["question"],
    checks: ({ audience }) => [["owner", audience?.trim() === "", NO_VALUE]],
    wording: ({ collection }) => !!collection && [`Search ${collection}`, `Searches the documents in “${collection}”, and gives passages to cite.`],
  },
  table_add: {
    icon: ListPlus, label: "Add to a table", about: "Adds a row, such as a refund or a lead.", onlyWrites: true, Source: TableFields, Whose: OwnRows,
    saved: ({ table, change, owner }) => ({ table, match: [], change, owner: owner ?? undefined }),
    fixable: (form) => exceptOwner(form, form.change),
    wording: ({ table }) => !!table && [`Add to ${table}`, `Adds a row to the table “${table}”.`],
    inputNames: ({ change }) => change,
    checks: (form) => [needsChange(form), needsOwnerValue(form)],
  },
  table_update: {
    icon: TableProperties, label: "Update a table", about: "Changes one row that is already there.", onlyWrites: true, Source: TableFields, Whose: OwnRows,
    saved: ({ table, match, change, how, owner }) => {
      const kept = Object.entries(how).filter(([column]) => change.includes(column));
      return { table, match, change, owner: owner ?? undefined, ...(kept.length > 0 && { how: Object.fromEntries(kept) }) };
    },
    wording: ({ table, match, change }) => !!table && [`Update ${table}`, `Finds one row in the table “${table}”${foundBy(match)}, and changes ${change.join(", ") || "it"}.`],
    inputNames: (form) => [...form.change.map((column) => changeInput(form, column)), ...form.match],
    fixable: (form) => exceptOwner(form, [...form.match, ...form.change.map((column) => changeInput(form, column))]),
    checks: (form) => [needsMatch(form), needsChange(form), needsOwnerValue(form), ["change", form.owner && form.change.includes(form.owner.column), "It could give a row to someone else. Untick the column that says whose it is."]],
  },
  sql: {
    icon: Sigma, label: "Ask about tables", about: "Counts, adds up, filters and compares rows.", onlyReads: true, Source: SqlFields, Whose: OwnRowsOfEach,
    saved: (form) => ({ tables: form.tables, owners: unlessEmpty(Object.fromEntries(ownersOf(form))) }),
    fixable: () => ["query"],
    wording: ({ tables }) => tables.length > 0 && [`Ask about ${tables.length === 1 ? tables[0] : "tables"}`, `Answers questions about ${tables.map((name) => `“${name}”`).join(", ")}.`],
    checks: (form) => [["owner", ownersOf(form).some(([, { value }]) => !value.trim()), NO_VALUE], ["source", !form.tables.length, "Tick at least one table."], ["source", form.tables.length > MAX_TABLES, `Tick at most ${MAX_TABLES} tables.`]],
  },
  code: {
    icon: Calculator, label: "Work things out", about: "Does sums and dates with a short program.", onlyReads: true, isNeverPolled: true,
    Source: () => <p className="hint">The agent writes a short program each time, and you can read it on the run’s page. The program cannot reach files, tables or the internet, and changes nothing.</p>,
    fixable: ({ fixed }) => Object.keys(fixed), // only a file can fix a program's inputs
    wording: () => ["Work out", "Works out sums, dates and comparisons exactly."],
  },
  http: {
    icon: Globe, label: "Call another system", about: "Sends a request to a web address.", hasOwnInputs: true, hasValueKinds: true, checks: successChecks,
    Extras: (part) => <><HttpExtras {...part} /><SuccessFields {...part} /></>,
    Details: ({ form, set }) => <><HttpFields {...{ form, set }} /><ConnectionField value={form.connection} onChange={(connection) => set({ connection })} /></>,
    saved: ({ method, url, inputs, parameters, connection, headers, query, body, as_file, success }) => ({ method, url: url.trim(), parameters: toParameters(inputs, parameters), connection, headers, query, body, as_file: as_file || undefined, success: toSuccess(success) }),
  },
  workflow: {
    icon: Workflow, label: "Run a workflow", about: "Hands a job to a published one.", hasUnknownInputs: true,
    Source: ({ form, set, mistakes }) => <SourceField label="Workflow" source="workflow" value={form.workflow} mistake={mistakes.source} onChange={(workflow) => set({ workflow })} />,
    saved: ({ workflow }) => ({ workflow }),
    fixable: ({ workflow, fixed }) => new Map(Object.entries(draft().workflow_inputs)).get(workflow) ?? Object.keys(fixed),
    wording: ({ workflow }) => {
      const name = draft().sources.workflow?.choices.find(({ value }) => value === workflow)?.label;
      return !!name && [name, `Runs the workflow “${name}”, and gives its result.`];
    },
  },
  curl: { icon: SquareTerminal, label: "From a curl command", about: "Paste an example from a manual." },
  openapi: { icon: FileCode, label: "From an OpenAPI file", about: "Tick from a service’s own list." },
  mcp: {
    icon: Server, label: "From an MCP server", about: "Tick from the server’s tools.", hasValueKinds: true, Details: McpFields, Extras: SuccessFields, checks: successChecks,
    saved: ({ url, tool, parameters, connection, success }) => ({ url: url.trim(), tool, parameters, connection, success: toSuccess(success) }),
  },
  simulated: {
    icon: FlaskConical, label: "Simulation", about: "A stand-in that gives a fixed reply.", hasOwnInputs: true, hasValueKinds: true, Details: SimulationFields,
    saved: ({ reply, seconds, inputs, parameters }) => ({ reply, seconds: Number(seconds), parameters: toParameters(inputs, parameters) }),
  },
};
