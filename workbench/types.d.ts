// What the server sends. Values from events and tables come as text, so integers keep their digits.
// Offsets count UTF-16 units, and times are epoch milliseconds.

type Drafts = Record<string, string>;
type Field = [name: string, json: string];

interface Place {
  file: string;
  line: number;
}

interface Problem {
  severity: "error" | "warning";
  message: string;
  help: string | null;
  place: (Place & { start: number; end: number }) | null;
  fix: { start: number; end: number; text: string } | null;
}

interface SensorSummary {
  name: string;
  file: string;
  is_tracker: boolean;
  events: number;
  alerts: number;
  errors: number;
  rules: number;
  sigma_rules: number;
  trackers: number;
  tests: number;
}

interface Overview {
  rules: string | null;
  problems: Problem[];
  loads: boolean;
  files: string[];
  sensors: SensorSummary[];
  logs: [name: string, events: number][];
  are_samples: boolean;
  unread: string[];
  events: number;
  unmatched: number;
  alerts: number;
}

interface AlertRow {
  event: number;
  tracker: string | null;
  score: number | null;
  entity: string | null;
  rule: string;
  reason: string | null;
  author: string | null;
  count: number;
  distinct: number;
  first: number | null;
  last: number | null;
}

interface Timeline {
  start: number;
  step: number;
  counts: number[][];
  undated: number;
}

interface Bucket {
  lowest: number;
  highest: number;
  count: number;
}

interface Found {
  alerts: number;
  total_rows: number;
  rows: AlertRow[];
  timeline: Timeline;
  scores: Bucket[];
  failures: number;
  first_failure: string | null;
}

interface Step {
  expression: string;
  value?: string;
  error?: string;
  parts?: Step[];
}

interface RuleTrace extends Place {
  name: string;
  kind: string;
  fate: "fired" | "stopped" | "suppressed" | "failed" | "not_tried";
  when: Step | null;
  stopped_by: Step | null;
  score: Step | null;
  errors: string[];
}

interface Explanation {
  conditions?: [sensor: string, when: Step][];
  assignments: (Step & { name: string; kind: string; raises_alert: boolean; errors: string[] })[];
  rules: RuleTrace[];
  trackers: { name: string; when: Step | null; per: Step[]; aggregates: [string, Step[]][]; errors: string[] }[];
  aggregator: string;
}

interface Share {
  name: string;
  score: number | null;
  reason: string | null;
  notes: [label: string, text: string][];
}

interface Detail {
  origin: string;
  sensor: string | null;
  is_alert: boolean;
  score: number | null;
  entity: string | null;
  time: number | null;
  shares: Share[];
  fields: Field[];
  json: string;
  explanation: Explanation | null;
  tracker: (Place & { text: string }) | null;
}

interface Item extends Place {
  kind: string;
  name: string;
  hits: number | null;
  errors: number;
  first_error: string | null;
  author: string | null;
  level: string | null;
}

interface Change {
  event: number;
  tracker: string | null;
  entity: string | null;
  rule: string;
  reason: string | null;
  before: number | null;
  after: number | null;
}

type Effect = Record<"gained" | "lost" | "rescored", { count: number; examples: Change[] }>;

interface Preview {
  problems: Problem[];
  result: { items: Item[]; events: number; alerts: number; effect: Effect } | null;
}

interface TestResult extends Place {
  name: string;
  failures: (Place & { expect: Step })[];
  errors: string[];
}

interface RuleFile {
  text: string;
  version: string | null;
}

interface Addition {
  file: string;
  text: string;
  line: number;
  saved: RuleFile | null;
}

interface Completion {
  text: string;
  kind: string;
  detail: string | null;
  markdown: string | null;
}

interface Table {
  name: string;
  file: string | null;
  sensors: string[];
  feeds: { name: string; rows: number; loaded: number; expires: number | null }[];
  ignored: string[];
}

interface Reference {
  subject: string;
  signature: string;
  doc: string;
  runs: boolean;
  examples: { source: string; result: string | null; fails: boolean }[];
}

/** An event of the logs, one of its findings, or an event that was typed in. */
type Subject = { event: number; tracker?: string | null } | { json: string };

/** The question and the answer of each call. */
interface Calls {
  overview: [{}, Overview];
  alerts: [Record<string, string | number | number[] | null>, Found];
  explain: [{ subject: Subject; drafts: Drafts; rule?: string | null }, Detail];
  find: [{ drafts: Drafts; from: number; backwards: boolean; sensor: string | null; filter: string; rule: string | null; only_alerts: boolean }, number | null];
  file: [{ name: string }, RuleFile];
  owner: [{ drafts: Drafts; file: string }, string | null];
  tokens: [{ text: string }, [kind: string, start: number, end: number][]];
  complete: [{ drafts: Drafts; file: string; offset: number }, { start: number; items: Completion[] }];
  format: [{ text: string }, string];
  preview: [{ drafts: Drafts; sensor: string | null }, Preview];
  check: [{ drafts: Drafts; sensor: string | null }, { problems: Problem[]; tests: TestResult[] }];
  "add/test": [{ drafts: Drafts; subject: Subject; name: string }, Addition];
  "add/suppression": [{ drafts: Drafts; subject: Subject; name: string; fields: string[] }, Addition];
  "add/rule": [{ drafts: Drafts; sensor: string; name: string }, Addition];
  "add/sensor": [{ drafts: Drafts; name: string }, Addition];
  "add/override": [{ drafts: Drafts; file: string; line: number }, Addition];
  save: [{ drafts: Drafts; versions: Record<string, string> }, null];
  tables: [{}, { store: string; tables: Table[] }];
  lookup: [{ table: string; key: string }, Field[] | null];
  ignore: [{ table: string; key: string; ignored: boolean }, boolean];
  functions: [{}, Reference[]];
  evaluate: [{ expression: string; event: string }, string];
  "remove-log": [{ name: string }, null];
}

/** A screen, which shows the parameters of the address. */
interface View {
  element: HTMLElement;
  show(parameters: URLSearchParams, overview: Overview): Promise<void>;
}
