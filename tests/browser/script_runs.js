// Sets the attribute `data-script-pending` on <html> from a user action until the script run that it triggers has
// been rendered. Streamlit's own `data-test-script-state` changes only when the server has started that run, and it
// also changes for each poll of a job. The argument holds the numbers of Streamlit's protobuf fields and statuses.
(protocol) => {
  const REQUEST_TIMEOUT_MS = 5000; // the server does not answer a request for a fragment that no longer exists
  let unrenderedCount = 0; // user actions and finished runs that the page may still be processing
  let requestTimer = null; // set from a request until the next run starts
  let isRunning = false;

  function updateAttribute() {
    const isPending = unrenderedCount > 0 || requestTimer !== null || isRunning;
    document.documentElement?.toggleAttribute("data-script-pending", isPending);
  }

  function setRequested(isRequested) {
    clearTimeout(requestTimer);
    requestTimer = isRequested ? setTimeout(setRequested, REQUEST_TIMEOUT_MS, false) : null;
    updateAttribute();
  }

  // A widget sends its request, and React renders a message, in later tasks.
  async function awaitRendering() {
    unrenderedCount += 1;
    updateAttribute();
    await new Promise((resolve) => setTimeout(() => requestAnimationFrame(() => setTimeout(resolve))));
    unrenderedCount -= 1;
    updateAttribute();
  }

  // Returns the last field with this `number`: an integer, the bytes of a message or string, or undefined.
  function readField(bytes, number) {
    let offset = 0;
    let result;
    function readVarint() {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        value += (bytes[offset] & 127) * scale;
        if (!(bytes[offset++] & 128)) return value;
      }
    }
    while (offset < bytes?.length) {
      const tag = readVarint();
      const integer = readVarint();
      const value = (tag & 7) === 2 ? bytes.subarray(offset, (offset += integer)) : integer;
      if (tag >> 3 === number) result = value;
    }
    return result;
  }

  function handleServerMessage(bytes) {
    if (readField(bytes, protocol.newSession)) {
      const run = readField(readField(bytes, protocol.metadata), protocol.run);
      isRunning ||= requestTimer !== null || !readField(run, protocol.fragmentIds);
      setRequested(false);
    } else if (isRunning && protocol.finalStatuses.includes(readField(bytes, protocol.scriptFinished))) {
      isRunning = false;
      awaitRendering();
    }
  }

  window.WebSocket = class extends WebSocket {
    constructor(...parameters) {
      super(...parameters);
      this.addEventListener("message", (event) => handleServerMessage(new Uint8Array(event.data)));
    }

    send(bytes) {
      const request = readField(bytes, protocol.rerunScript);
      if (request && !readField(request, protocol.isAutoRerun)) setRequested(true);
      super.send(bytes);
    }
  };
  for (const type of ["click", "keydown", "popstate"]) window.addEventListener(type, awaitRendering, true);
}
