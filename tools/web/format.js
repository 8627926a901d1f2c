// Numbers as people read them.
/** @import { Unit } from "./data.js" */

const COUNT_FORMAT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} count */
export function formatCount(count) {
  return COUNT_FORMAT.format(count);
}

/**
 * @param {number} amount
 * @param {Unit} unit
 */
export function formatAmount(amount, { symbols, step }) {
  if (symbols.length === 0 || amount === 0) {
    return formatCount(amount);
  }
  let value = amount;
  let multiple = 0;
  for (; value >= 999.5 && multiple + 1 < symbols.length; multiple++) {
    value /= step;
  }
  const decimals = multiple === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${symbols[multiple]}`;
}

/**
 * A moment, with enough digits to tell it from one that is `stepNs` away.
 * @param {number} ns
 * @param {number} stepNs
 */
export function formatMoment(ns, stepNs) {
  return `${(ns / 1e9).toFixed(Math.max(0, Math.ceil(8.999 - Math.log10(stepNs))))} s`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function shareOf(part, whole) {
  return whole > 0 ? part / whole : 0;
}

/** @param {number} share from 0 to 1 */
export function formatShare(share) {
  if (share > 0 && share < 0.00005) {
    return "<0.01%";
  }
  return `${(100 * share).toFixed(share > 0 && share < 0.09995 ? 2 : 1)}%`;
}

/** @param {number} change of a share; shown in percentage points */
export function formatPoints(change) {
  const size = Math.abs(100 * change).toFixed(2);
  return Number(size) === 0 ? size : `${change < 0 ? "−" : "+"}${size}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatPlural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}
