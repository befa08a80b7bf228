const PIECE = 8000;

/**
 * Cuts a text into pieces that join up to it again: after a line if it can, else after a word.
 * A text that grows keeps all its pieces but the last.
 * @param {string} text
 */
export function pieces(text) {
  const cut = [];
  let start = 0;
  while (text.length - start > PIECE) {
    const most = text.slice(start, start + PIECE);
    const boundary = ["\n", " "].map((mark) => most.lastIndexOf(mark) + 1).find((end) => end > PIECE / 2);
    const piece = boundary ? most.slice(0, boundary) : most.replace(/[\ud800-\udbff]$/, "");
    cut.push(piece);
    start += piece.length;
  }
  return [...cut, text.slice(start)];
}
