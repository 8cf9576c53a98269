// A server that needs as many milliseconds to clean up as its argument says, and
// gives up at a second SIGTERM.
let stopping = false;
process.on("SIGTERM", () => {
  if (stopping) process.exit(1);
  stopping = true;
  setTimeout(() => {
    console.log("cleaned up");
    process.exit(0);
  }, Number(process.argv[2]));
});
setTimeout(() => process.exit(2), 120_000);
console.log("listening");
