/** The workflow file (workflows/graph/file.py) and what the server says about it. Edits copy whole objects, so keys not named here survive. */
export type Settings = Record<string, unknown>;
export type Point = { x: number; y: number };
export type Block = { id: string; type: string; name?: string; position?: Point; settings?: Settings };
export type Link = { from: string; to: string; port?: string | null };
/** One port of one block. */
export type Outlet = { from: string; port: string };
export type Note = { text: string; position: Point };
export type Effect = "read" | "write" | "high_stakes";
export type ActionKind = "http" | "mcp" | "table_find" | "table_add" | "table_update" | "knowledge" | "sql" | "code" | "workflow" | "simulated";

export type Success = { when?: "equals" | "filled" | "always"; field?: string; values?: (string | number | boolean)[]; refusals?: (string | number | boolean)[] };

export type MoneyValue = { kind?: "money"; currency?: string; currency_from?: string; units?: "decimal" | "cents" | "hundredths" };
export type ValueKind = MoneyValue | { kind: "date" };

export type Owner = { column: string; value: string };

export type Action = {
  name: string;
  kind: ActionKind;
  effect: Effect;
  description?: string;
  method?: string;
  url?: string;
  parameters?: Settings;
  input_kinds?: Record<string, ValueKind>;
  reply_money?: Record<string, MoneyValue>;
  table?: string;
  tables?: string[];
  match?: string[];
  change?: string[];
  how?: Record<string, "add" | "take">;
  reply?: string;
  seconds?: number;
  connection?: string;
  headers?: { name: string; value: string }[];
  query?: string[];
  body?: string;
  as_file?: boolean;
  tool?: string;
  collection?: string;
  workflow?: string;
  fixed?: Settings;
  owner?: Owner | null;
  owners?: Record<string, Owner>;
  audience?: string | null;
  polling?: boolean;
  can_be_undone?: boolean;
  safe_to_repeat?: boolean;
  receipt?: string;
  no_receipt?: boolean;
  confirm?: boolean;
  success?: Success;
  approve_over?: { input: string; amount: string | number; currency?: string };
};

export type WorkflowFile = {
  name: string;
  description?: string;
  actions: Action[];
  blocks: Block[];
  links: Link[];
  notes?: Note[];
  practice?: Partial<Record<"calls" | "calls_after_help", { tool: string }[]>>[];
};

export type Schema = {
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  items?: Schema;
  anyOf?: Schema[];
  minimum?: number;
  maximum?: number;
  maxLength?: number;
  maxItems?: number;
  $ref?: string;
  $defs?: Record<string, Schema>;
  "x-cost"?: string;
  "x-section"?: string;
  "x-labels"?: Record<string, string>;
  "x-placeholder"?: string;
  "x-output"?: string;
  "x-source"?: string;
  "x-suggest"?: string[];
  "x-when"?: Record<string, unknown[]>;
  "x-widget"?: string;
};

export type Labelled = { name: string; label: string };
export type Output = Labelled & { items: Labelled[] | null; ports: string[]; hint: string };

export type BlockKind = {
  type: string;
  label: string;
  description: string;
  icon: string;
  svg: string;
  group: string;
  has_input: boolean;
  single: boolean;
  /** The port by which each item of its list leaves. Empty for a block that has no items. */
  item_port: string;
  ports: Labelled[];
  initial: Settings;
  settings: Schema;
};

export type Problem = { block: string | null; setting: string | null; action: string | null; message: string; blocking: boolean };
/** A business rule on `tool`. `needs` has every tool that it names, and `blocks` those that are one call of its tool. */
export type Rule = { name: string; tool: string; needs: string[]; blocks: string[]; sentence: string };
export type Analysis = { problems: Problem[]; rules?: Rule[]; blocks: Record<string, { ports: Labelled[]; outputs: Output[]; summary: string }> };

/** All that it takes to draw a workflow. */
export type Picture = { file: WorkflowFile; catalogue: BlockKind[]; analysis: Analysis };

export type Source = { choices: { value: string; label: string }[]; url: string | null; link: string };

/** What settings are picked from. It changes outside the builder. */
export type Choices = {
  tables: { name: string; columns: string[] }[];
  models: { value: string; label: string }[];
  has_model: boolean;
  workflow_inputs: Record<string, string[]>;
  sources: Record<string, Source>;
  samples: Record<string, { name: string; text: string; is_list: boolean }[]>;
};

/** Those of a run have 0 in place of its id. */
type TestUrls = Record<"test" | "test_results" | "cases" | "versions" | "dashboard" | "calibration" | "memories" | "run_page" | "run_cancel" | "run_save_case", string>;

export type Boot = Picture & Choices & {
  key: string;
  revision: number;
  published: number | null;
  changed: boolean;
  urls: Record<"curl" | "openapi" | "mcp", string> & Record<"draft" | "describe" | "choices" | "publish" | "run" | "runs" | "starts" | "workflows" | "tables", string> & Record<"triggers" | "rules" | "models", string | null> & TestUrls;
};
