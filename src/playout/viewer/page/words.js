// How numbers, players and seats are written.

const PALETTE = ["#2f6fde", "#e0523f", "#2a9d6f", "#9a5cd0", "#e39b1b", "#1ba3b8", "#d45c9e"];

const GOLDEN_ANGLE = 137.5; // Hues that step by it never repeat, and stay far apart.

export const colourOf = (number) =>
  PALETTE[number] ?? `hsl(${(number * GOLDEN_ANGLE + 100) % 360} 55% ${number % 2 ? 28 : 64}%)`;

export const whole = (number) => Math.round(number).toLocaleString("en");

export const percent = (share) => `${(100 * share).toFixed(share < 0.0995 && share > 0 ? 1 : 0)}%`;

export function brief(number, digits = Math.abs(number) >= 1000 ? 4 : 3) {
  const notation = Math.abs(number) >= 10000 ? "compact" : "standard";
  if (number && Math.abs(number) < 0.001) return number.toExponential(1);
  return number.toLocaleString("en", { notation, maximumSignificantDigits: digits });
}

export const singular = (unit) => unit.replace(/s$/, "");

export function sideOf(look, number, word = "Seat") {
  const [name, colour] = look.sides[number] ?? [`${word} ${number}`, colourOf(number)];
  return { name, colour };
}

/** Shorten `type=AI_NN,name=player0,fs=50` to `AI_NN, fs=50`. */
export const playerText = (text) =>
  text.startsWith("type=")
    ? text
        .slice(5)
        .replace(/,name=player\d+(?=,|$)/, "")
        .replaceAll(",", ", ")
    : text;
