// What a page is built of, and what all pages read. Each page's file adds its own replies to Views.

type Child = Node | string | false | undefined | Child[];

type Resources = Record<string, number>;

/** The reply of each view in views.go. */
interface Views { moment: { now: number } }

interface Page { number: number; pages: number; total: number; from: number; to: number }

interface Pulse { cluster: string; seq: number; now: number; problem?: string; others?: { name: string; http: string }[] }

interface Allocation { allocation: string; request: string; node: string; resources: Resources; started: number; stopping?: string }
