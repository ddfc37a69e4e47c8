// What the pages about nodes read.

interface Machine {
  node: string; partition: string; lost?: boolean; maintenance?: string; reserved_for?: string;
  unhealthy?: { gpus?: number[] }; set_aside?: object; windows?: { begun?: boolean }[]; bookings?: { begun: boolean }[];
  attributes?: Record<string, string[]>; resources?: Resources; used?: Resources;
}

interface Rows { nodes: Machine }

interface Replies { node: { node: Machine; allocations?: Allocation[] } }
