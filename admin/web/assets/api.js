// The dashboard is a client of the public API, and uses nothing else.

/** Returns a query string without the empty values. */
export const query = (params) => String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));

export const eventPath = (id) => "events/" + encodeURIComponent(id);

/** Returns a successful response, or throws an error with the server's explanation and status. */
export async function call(path, params = {}, options = {}) {
  const answer = await fetch(`api/${path}?${query(params)}`, options);
  if (answer.ok) return answer;
  if (answer.status === 401 && answer.headers.get("WWW-Authenticate")?.includes("hookwell")) location.reload();
  const problem = await answer.json().catch(() => ({}));
  const [first] = problem.errors ?? [];
  const message = first ? `${first.location}: ${first.message}` : (problem.detail ?? `the server answered ${answer.status}`);
  throw Object.assign(new Error(message), { status: answer.status });
}

export const get = async (path, params, signal) => (await call(path, params, { signal })).json();

export const post = async (path, params, signal) => (await call(path, params, { method: "POST", signal })).json();

/** Runs a replay or a discard, and yields its totals after each commit. */
export async function* progressOf(action, params, signal) {
  const answer = await call(action, params, { method: "POST", headers: { Accept: "application/x-ndjson" }, signal });
  const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}
