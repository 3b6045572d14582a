// Calling the service. Addresses are relative, so that the page works behind a proxy's prefix too.

const KEY = "briareus-key";
const UNREACHABLE = "The service cannot be reached. Check that it is running, and try again.";

class Problem extends Error {
  constructor(status, detail) {
    super(detail ?? `The service answered with status ${status}.`);
    this.status = status;
  }
}

function authorization() {
  const key = sessionStorage.getItem(KEY);
  return key ? { Authorization: `Bearer ${key}` } : {};
}

async function call(path, { json, ...options } = {}) {
  const headers = { ...authorization(), ...(json && { "Content-Type": "application/json" }) };
  const reply = await fetch(`v1/${path}`, { ...options, headers, body: json && JSON.stringify(json) }).catch(() => {
    throw new Problem(0, UNREACHABLE);
  });
  if (!reply.ok) throw new Problem(reply.status, (await reply.json().catch(() => null))?.detail);
  return reply;
}

const get = async (path, options) => (await call(path, options)).json();

/** Only XMLHttpRequest says how far an upload has come. Resolves to the new dataset. */
function upload(file, signal, onprogress) {
  return new Promise((resolve, reject) => {
    const [request, form] = [new XMLHttpRequest(), new FormData()];
    form.append("file", file);
    request.open("POST", "v1/datasets");
    request.responseType = "json";
    for (const [name, value] of Object.entries(authorization())) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => onprogress(event.loaded / event.total);
    request.onload = () =>
      request.status < 300 ? resolve(request.response) : reject(new Problem(request.status, request.response?.detail));
    request.onerror = request.onabort = () =>
      reject(new Problem(0, "The upload broke off. The file may be unreadable or too large, or the service down."));
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}

/** A file that a worker builds. It may take longer than one request waits. */
async function builtFile(path, signal) {
  for (;;) {
    try {
      return URL.createObjectURL(await (await call(path, { signal })).blob());
    } catch (problem) {
      if (problem.status !== 503) throw problem;
      await pause(2000);
    }
  }
}

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
