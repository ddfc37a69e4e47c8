// What the page of one request reads.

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

interface Replies { request: { allocations: Allocation[] }; why: Why; history: Story }
