// Starts the binary and a real Chromium, and watches every page for errors.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** @import { TestContext } from "node:test" */
/** @import { BrowserContextOptions, Page } from "playwright-core" */

const ROOT = resolve(import.meta.dirname, "../..");
const BINARY = resolve(ROOT, process.env.DRIFTLINE_BIN ?? "target/debug/driftline");

/** A server on its first start, with the link and the token that it printed. */
export class Server {
  url = "";
  link = "";
  token = "";
  /** Stops the process, and starts another on the same database and port. */
  restart = async () => {};

  /**
   * @param {Pick<TestContext, "after">} test
   * @param {string[]} [flags]
   * @param {Record<string, string>} [env]
   */
  static async start(test, flags = [], env = {}) {
    const cwd = mkdtempSync(join(tmpdir(), "driftline-"));
    const launch = (/** @type {string} */ listen) => {
      const settings = { DRIFTLINE_LISTEN: listen, DRIFTLINE_LOG: "warn", ...env };
      const process = spawn(BINARY, ["serve", ...flags], { cwd, env: settings, stdio: ["ignore", "pipe", "inherit"] });
      return Object.assign(process, { closed: once(process, "close") });
    };
    let child = launch("127.0.0.1:0");
    const stop = () => (child.kill(), child.closed);
    test.after(async () => {
      await stop();
      rmSync(cwd, { recursive: true });
    });
    const server = new Server();
    server.restart = async () => {
      await stop();
      child = launch(new URL(server.url).host);
      await once(child.stdout, "data");
    };
    for await (const line of createInterface(child.stdout)) {
      server.link ||= line.match(/\S+\/sign-in\/link\/\S+/)?.[0] ?? "";
      const [, url, token] = line.match(/DRIFTLINE_URL=(\S+) DRIFTLINE_TOKEN=(\S+)/) ?? [];
      if (token) {
        child.stdout.resume();
        return Object.assign(server, { url, token });
      }
    }
    throw new Error("the server ended before it printed a token");
  }

  /**
   * @param {string} method
   * @param {string} path Under /api/v1/.
   * @param {string | object} [body]
   * @returns {Promise<any>}
   */
  async api(method, path, body) {
    const headers = { authorization: `Bearer ${this.token}` };
    const request = { method, headers, body: typeof body === "object" ? JSON.stringify(body) : body };
    const response = await fetch(`${this.url}/api/v1/${path}`, request);
    const text = await response.text();
    assert.ok(response.ok, text);
    return JSON.parse(text);
  }

  /**
   * Posts steps of a recording, counted from 1, with their applies. Returns the last run.
   * @param {string} workspace
   * @param {string} recording
   * @param {number[]} numbers
   */
  async replay(workspace, recording, numbers) {
    const { steps } = JSON.parse(recorded(recording, "history.json"));
    let run;
    for (const { plan, commit, apply } of numbers.map((number) => steps[number - 1])) {
      const undated = recorded(recording, plan).replace(/,"timestamp":"[^"]*"/, "");
      run = await this.api("POST", `plans?workspace=${workspace}&mode=normal&commit=${commit}`, undated);
      if (apply) {
        const query = `workspace=${workspace}&run=${run.id}&status=${apply.status}`;
        await this.api("POST", `applies?${query}`, recorded(recording, apply.log));
      }
    }
    return run;
  }
}

/**
 * @param {string} recording
 * @param {string} file
 */
export const recordedPath = (recording, file) => join(ROOT, "tests/histories", recording, file);

/**
 * @param {string} recording
 * @param {string} file
 */
export const recorded = (recording, file) => readFileSync(recordedPath(recording, file), "utf8");

/**
 * A page whose test fails if its console shows an error. A refusal that the test brings about on
 * purpose is named by its status.
 * @param {Pick<TestContext, "after">} test
 * @param {BrowserContextOptions & {refusals?: number[]}} [options]
 */
export async function openPage(test, { refusals = [], ...options } = {}) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  const context = await browser.newContext({ viewport: { width: 1360, height: 900 }, locale: "en-GB", ...options });
  const page = await context.newPage();
  /** @type {string[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(`${page.url()}: ${error.message}`));
  page.on("console", (message) => {
    const isMeant = refusals.some((status) => message.text().includes(`status of ${status}`));
    if (message.type() === "error" && !isMeant) errors.push(`${page.url()}: ${message.text()}`);
  });
  test.after(async () => {
    await browser.close();
    assert.deepEqual(errors, []);
  });
  return page;
}

/**
 * What axe finds wrong with the page as it stands, light and dark, and whether it fits a phone.
 * @param {Page} page
 * @returns {Promise<string[]>}
 */
export async function faults(page) {
  const found = [];
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of /** @type {const} */ ([["dark", 390], ["light", 1360]])) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    /** @type {axe.AxeResults} */
    const { violations } = await page.evaluate('axe.run({ preload: false, resultTypes: ["violations"], rules: { "target-size": { enabled: true } } })');
    const where = `${page.url()}, ${colorScheme} at ${width}`;
    found.push(...violations.map(({ id, nodes }) => `${where}: ${id}: ${nodes[0].html.slice(0, 200)}`));
    if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) found.push(`${where}: too wide`);
  }
  return found;
}

/**
 * Waits until an element has this text.
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} text
 */
export const shows = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
