// Single sign-on, against a real OpenID provider.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import Provider from "oidc-provider";
import { Server, faults, openPage } from "./support.js";

/** @import { AddressInfo } from "node:net" */

test("sign-on leads to the page that was asked for, with the default role", async (t) => {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  t.after(() => listener.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${/** @type {AddressInfo} */ (listener.address()).port}`;
  const client = { client_id: "driftline", client_secret: "a-client-secret-for-tests" };
  const server = await Server.start(t, [], {
    DRIFTLINE_OIDC_ISSUER: issuer,
    DRIFTLINE_OIDC_CLIENT_ID: client.client_id,
    DRIFTLINE_OIDC_CLIENT_SECRET: client.client_secret,
    DRIFTLINE_OIDC_DEFAULT_ROLE: "member",
  });
  const provider = new Provider(issuer, {
    clients: [{ ...client, redirect_uris: [`${server.url}/sign-in/sso/callback`] }],
    claims: { email: ["email", "email_verified"], profile: ["name"] },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, name: "On call" }),
    }),
  });
  listener.on("request", provider.callback());

  const page = await openPage(t);
  // The provider's own form asks another host for a font, and itself for an icon that it lacks.
  await page.route((url) => url.hostname !== "127.0.0.1", (route) => route.fulfill({ contentType: "text/css" }));
  await page.route(`${issuer}/favicon.ico`, (route) => route.fulfill());
  await page.goto(`${server.url}/problems?status=all`);
  assert.deepEqual(await faults(page), []);
  await page.getByRole("link", { name: "single sign-on" }).click();
  await page.locator("[name=login]").fill("oncall");
  await page.locator("[name=password]").fill("any");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Continue" }).click();

  await page.waitForURL(`${server.url}/problems?status=all`);
  await page.getByLabel("Account: On call").waitFor();
  const [person] = (await server.api("GET", "people")).items;
  assert.deepEqual([person.email, person.role], ["oncall@example.com", "member"]);
});
