// What the page of one request reads.

interface Shortage { key: string; need?: number; have?: number; total?: number }

interface Limit { code: string; queue: string; key: string; used: number; need: number; limit: number }

interface Why {
  verdict?: string; nodes: number; eligible: number; limits?: Limit[]; down?: unknown[];
  stopping?: { reason: string }[];
  nearest?: { node: string; reasons: Shortage[] };
  reasons: { code: string; key: string; nodes: number; only: number }[];
}

interface ExplainedRow { form: "field" | "sentence" | "note" | "count"; term?: string; detail: string; forecast?: boolean }

interface Explained { summary: string; rows: ExplainedRow[] | null; next?: Explained }

interface Story {
  request: string; state: string; outcome?: string; queue?: string; trimmed?: { time: number };
  submitted?: number; started?: number; finished?: number; node?: string; because?: string; exit_code?: number;
  labels?: Record<string, string>; waits: { verdict: string; millis: number }[];
}

interface Terms { estimate?: string; max_run?: string; max_wait?: string; not_before?: number; retries?: number }

interface Asks { partition: string; resources: Resources; count: number; gang: boolean; priority: number; max_running: number }

interface Relative { request: string; state?: string; outcome?: string; on?: "success" | "failure" | "any"; allocations?: number }

interface Relation {
  kind: "successor" | "dependency" | "dependent" | "preempted" | "preempted_by"; relatives: Relative[]; total: number; recent?: boolean;
}

interface RequestAllocation extends Allocation { index?: number; rank?: number; gpus?: number[] }

interface RequestNow {
  request: { count: number; running: number; priority: number; max_running?: number };
  allocations: RequestAllocation[]; next?: string; why: Why; explained: Explained; basis: string;
}

interface RequestPage {
  story: Story; terms?: Terms; asks?: Asks; now?: RequestNow; ending?: string; tally?: string; relations: Relation[];
  timeline: { page: Page; decisions: { n: number; cause: number; time: number; kind: string; detail: string }[] };
}

interface FixStep { needs?: string; script: string; shown: string[]; left?: number }

interface Fix { text: string; steps: FixStep[]; untypeable?: boolean; payload_withheld?: boolean }

interface Views {
  request: RequestPage;
  forecast: { time: number; expected_start?: number; busy?: boolean; rows: ExplainedRow[] };
  fixes: { time: number; fixes: Fix[]; unfinished?: boolean };
}
