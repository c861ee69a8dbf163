// The page follows the system's theme until its reader picks the other one.

const KEY = "adsum-theme";

export function applyTheme(): void {
  try {
    document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? "";
  } catch {
    // Storage may be switched off.
  }
}

export function switchTheme(): void {
  const { style } = document.documentElement;
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  style.colorScheme = style.colorScheme === opposite ? "" : opposite;
  try {
    localStorage.setItem(KEY, style.colorScheme);
  } catch {
    // It then lasts for this visit.
  }
}
