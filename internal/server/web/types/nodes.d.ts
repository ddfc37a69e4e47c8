// What the pages about nodes read. view_nodes*.go describe the keys.

type NodeState = "lost" | "stopped" | "overcommitted" | "unhealthy" | "set aside" | "draining" | "drained" | "cordoned" | "some GPUs out"
  | "booked" | "reserved" | "window ahead" | "booking ahead" | "in service";

interface NodeCondition { state: NodeState; since: { time?: number; or_earlier?: boolean }; reason?: string; begins?: number }

interface GPUDevice { used: number; closed?: boolean }

interface NodeRow {
  node: string; partition: string; conditions: NodeCondition[]; attributes?: Record<string, string[]>;
  has: Resources; used: Resources; room: Resources; devices: GPUDevice[];
}

interface NodeTile { node: string; states: NodeState[]; used: number; has: number; room: number; detail?: NodeRow }

interface NodeRows { page: Page; rows: NodeRow[] }

interface NodeMap {
  total: number; states: { state: NodeState; nodes: number }[]; free_gpus: number;
  resources: string[]; resource: string; keys: string[]; key: string; hints?: string[]; matching: number;
  trouble: NodeRows; groups?: { name: string; tiles: NodeTile[] }[]; list?: NodeRows;
}

interface GPUHolders { first?: { allocation: string; request: string; share: number }[]; count: number }

interface OneNode extends NodeRow {
  reserved_for?: string; service?: string[]; holders: GPUHolders[]; page: Page; allocations: (Allocation & { gpus?: number[] })[];
}

interface Views { nodes: NodeMap; node: OneNode }
