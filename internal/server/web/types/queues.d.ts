// What the Queues and Usage pages read. See view_queues.go and view_usage.go.

interface Queue {
  queue: string; partition: string; leaf: boolean; stopped?: boolean; running: number; pending: number; blocked?: number;
  guarantee: Resources; max: Resources; used: Resources; over?: Resources; under?: boolean; at_max?: string[];
  past_use?: Resources; users?: { user: string; past: Resources; used: Resources }[];
}

interface SomeQueues { names: string[] | null; count: number }

interface PartitionSummary { partition: string; total: Resources; over: SomeQueues; under: SomeQueues; at_max: SomeQueues; stopped: SomeQueues }

interface Curve { queue: string; mean: number; means: number[] }

interface PartitionCurves { partition: string; total: Curve; busiest: Curve[]; others: number }

interface Views {
  queues: { partitions: PartitionSummary[] | null; queues: Queue[]; page: Page; resources: string[] | null };
  curves: { partitions: PartitionCurves[] | null; beginning: { time: number; trimmed: boolean }; lacks_history?: boolean; edges: number[] };
  report: { from: number; to: number; trimmed: boolean; names: number; headings: string[]; rows: string[][]; total?: string[]; page: Page };
}
