// The replies of view_timeline.go.

type HoldKind = "ended" | "failed" | "lost" | "preempted" | "running" | "forecast" | "reservation" | "clearing"
  | "booking" | "maintenance" | "unhealthy" | "set_aside" | "down";

interface TimelineBar {
  kind: HoldKind; request?: string; queue?: string; name?: string; gpus?: number[];
  from: number; until?: number; or_earlier?: boolean; guessed?: boolean; amount: number; colour: number; lane: number;
}

interface TimelineLayer { colour: number; means: number[] }

interface TimelineFold {
  capacity: number; allocations: number; layers: TimelineLayer[];
  marks: { column: number; preempted: number; failed: number }[];
  bands: { kind: HoldKind; from: number; until: number; nodes: number }[];
}

interface TimelineRow { value?: string; first: string; last: string; nodes: number; fold?: TimelineFold; bars?: TimelineBar[]; lanes?: number }

interface TimelineOption { value: string; values: string[] }

interface Timeline {
  from: number; until: number; step: number; now: number; known: number; trimmed: boolean; too_many: boolean;
  owners: string[]; others: number; nodes: number; later: number; guesses: number; waiting: boolean; forecast?: number;
  period: TimelineOption; group: TimelineOption; resource: TimelineOption; by: TimelineOption;
  kind: "group" | "range" | "node"; rows: TimelineRow[]; page: Page; bar_page?: Page;
}

interface Views { timeline: Timeline; timeline_forecast: Timeline }
