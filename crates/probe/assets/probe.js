// dnsgauge probe: tries a few fresh names, to see which DNSSEC algorithms the visitor's resolver
// validates. It stores nothing and sends no cookie. The result is `window.dnsgaugeProbe`, a promise.
(() => {
  const PATIENCE_MS = 15000;
  const home = new URL(document.currentScript.src);
  const plain = { cache: "no-store", credentials: "omit", referrerPolicy: "no-referrer" };

  async function ask(path) {
    const response = await fetch(new URL(path, home), plain);
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  // Only the server's log counts, so a failure here is no error.
  function reach(host) {
    const url = new URL("/", home);
    url.hostname = host;
    const abort = new AbortController();
    setTimeout(() => abort.abort(), PATIENCE_MS);
    return fetch(url, { ...plain, signal: abort.signal }).catch(() => {});
  }

  window.dnsgaugeProbe = (async () => {
    const { trial, hosts } = await ask("/start");
    await Promise.all(hosts.map(reach));
    return ask(`/done?${trial}`);
  })();
  // A page that only embeds this must not see an error.
  window.dnsgaugeProbe.catch(() => {});
})();
