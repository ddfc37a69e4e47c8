// What the lists of requests read.

/** By state, in the order of `states` in indexes.js. */
type IndexCounts = number[];

interface IndexCell { first: number; last: number; counts: IndexCounts }

interface IndexMap { counts: IndexCounts; per_cell: number; cells: IndexCell[]; failed?: string; running?: string }

interface RequestRow {
  request: string; state: string; queue: string; resources?: Resources; labels?: Record<string, string>; gang?: boolean;
  count: number; running: number; pending: number; max_running?: number; map?: IndexMap;
  verdict?: string; down_count?: number; cancelling?: boolean; outcome?: string; how_it_ended?: string; because?: string;
  after?: { request: string; on: string }[]; after_count?: number; not_before?: number;
  submitted: number; started?: number; waiting_since: number; finished: number;
}

type FilterHints = Partial<Record<"find" | "user" | "queue" | "label" | "state" | "reason", string>>;

interface ExpectedStart { at?: number; no_start?: string; guess?: boolean }

type ExpectedStarts = Record<string, ExpectedStart | undefined>;

interface WaitingGroup { verdict: string; allocations: number; page: Page; rows: RequestRow[] }

interface Views {
  requests: {
    hints: FilterHints; page: Page; rows: RequestRow[];
    waiting: number; running: number; finished: number; lacks_history?: boolean; trimmed_through?: number;
  };
  waiting: { hints: FilterHints; groups: WaitingGroup[] };
  request_starts: ExpectedStarts;
  waiting_starts: ExpectedStarts;
  indexes: { map?: IndexMap };
}
