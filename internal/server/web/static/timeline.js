// @ts-check
import { heading } from "./parts.js";

export async function timelinePage() {
  return heading("Timeline");
}
