// What the Queues and Usage pages read.

interface Queue {
  queue: string; partition: string; access: boolean; running: number; pending: number; blocked?: number;
  guarantee: Resources; max: Resources; used: Resources;
}

interface Usage { queue: string; resource_seconds: Resources }

interface Rows { queues: Queue; usage: Usage }
