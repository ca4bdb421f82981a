/**
 * Left alone, V8 checks a whole WebAssembly module before running any of it, and spends seconds optimising functions
 * that have hardly run: those of the embedded database, and of Node's own HTTP client. With these it checks a function
 * on first use, and optimises it once it has run long enough to repay that. They bind only modules loaded afterwards.
 */
export const WASM_FLAGS = ['--wasm-lazy-validation', '--wasm-tiering-budget=500000000'];
