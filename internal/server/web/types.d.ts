// What a page is built of, and the parts of the server's replies that it reads. docs/reference/queries.md has them all.

type Child = Node | string | false | undefined | Child[];

type Resources = Record<string, number>;

interface Reply { time: number; next?: string; lines: string[] }

interface Queue {
  queue: string; partition: string; access: boolean; running: number; pending: number; blocked?: number;
  guarantee: Resources; max: Resources; used: Resources;
}

interface Machine {
  node: string; partition: string; lost?: boolean; maintenance?: string; reserved_for?: string;
  unhealthy?: { gpus?: number[] }; set_aside?: object; windows?: { begun?: boolean }[]; bookings?: { begun: boolean }[];
  attributes?: Record<string, string[]>; resources?: Resources; used?: Resources;
}

interface Allocation { allocation: string; request: string; node: string; resources: Resources; started: number; stopping?: string }

interface LiveRequest {
  down_count?: number;
  request: string; queue: string; resources: Resources;
  count: number; running: number; pending: number; submitted: number; waiting_since: number;
}

interface Demand { verdicts: Record<string, number> }

interface Usage { queue: string; resource_seconds: Resources }

interface Shortage { key: string; need?: number; have?: number; total?: number }

interface Limit { code: string; queue: string; key: string; used: number; need: number; limit: number }

interface Fix { text: string; commands?: string[]; inputs?: unknown[]; payload_withheld?: boolean }

interface Why {
  verdict?: string; nodes: number; eligible: number; limits?: Limit[]; down?: unknown[];
  stopping?: { reason: string }[];
  nearest?: { node: string; reasons: Shortage[] };
  reasons: { code: string; key: string; nodes: number; only: number }[];
  fixes?: Fix[]; fixes_unfinished?: boolean;
}

interface Story {
  state: string; outcome?: string; trimmed?: { time: number };
  waits?: { verdict: string; millis: number }[];
  decisions?: { n: number; cause: number; time: number; kind: string }[];
}

/** The row type of each list query. The reply has the list under the query's name. */
interface Rows { queues: Queue; nodes: Machine; requests: LiveRequest; demand: Demand; usage: Usage }

type Replies = { [Query in keyof Rows]: Record<Query, Rows[Query][]> } & {
  node: { node: Machine; allocations?: Allocation[] };
  request: { allocations: Allocation[] };
  why: Why;
  history: Story;
};
