// Copies the relative paths of a chosen directory's files to the hidden field `paths`, since Django keeps only the
// base names. It is a classic script: a module is deferred, and would miss a directory chosen while the page loads.

document.addEventListener("change", ({ target: input }) => {
  if (!input.webkitdirectory) return;
  const exceedsLimit = input.files.length >= input.dataset.mostFiles;
  input.setCustomValidity(exceedsLimit ? "That is too many files to send one by one. Send a zip of the folder." : "");
  input.form.elements.paths.value = JSON.stringify([...input.files].map((file) => file.webkitRelativePath));
});
