// Opens a page in the Chromium that its argument names. Playwright closes the
// browser at SIGTERM, and this then has nothing left to wait for.
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[2] });
await (await browser.newPage()).setContent("<p>hello");
console.log("open");
