// What a page is built of, and what all pages read. Each page's file adds its own replies to Rows, Replies and Views.

type Child = Node | string | false | undefined | Child[];

type Resources = Record<string, number>;

interface Reply { time: number; next?: string }

/** The row type of each list query. The reply has the list under the query's name. */
interface Rows {}

/** The reply to each other query. docs/reference/queries.md has all their keys. */
interface Replies {}

/** The reply of each view in views.go. */
interface Views { moment: { now: number } }

type AllReplies = Replies & { [Query in keyof Rows]: Record<Query, Rows[Query][]> };

interface Page { number: number; pages: number; total: number; from: number; to: number }

interface Pulse { cluster: string; seq: number; now: number; problem?: string; others?: { name: string; http: string }[] }

interface Allocation { allocation: string; request: string; node: string; resources: Resources; started: number; stopping?: string }
