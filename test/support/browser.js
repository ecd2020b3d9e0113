import { chromium } from 'playwright-core';
import { chromiumPath } from './chromium.js';

export const launchBrowser = () => chromium.launch({ executablePath: chromiumPath, args: ['--disable-quic'] });
