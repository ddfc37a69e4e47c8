// What the lists of requests read.

interface LiveRequest {
  down_count?: number;
  request: string; queue: string; resources: Resources;
  count: number; running: number; pending: number; submitted: number; waiting_since: number;
}

interface Demand { verdicts: Record<string, number> }

interface Rows { requests: LiveRequest; demand: Demand }
