// The light or dark theme, stored per browser. It is a classic script, so that it runs before the first paint.

{
  const STORAGE_KEY = "theme";
  const { dataset } = document.documentElement;

  dataset.colorScheme = localStorage.getItem(STORAGE_KEY) ?? "dark";
  document.addEventListener("click", ({ target }) => {
    if (!target.closest("[data-theme-switch]")) return;
    dataset.colorScheme = dataset.colorScheme === "light" ? "dark" : "light";
    localStorage.setItem(STORAGE_KEY, dataset.colorScheme);
  });
}
