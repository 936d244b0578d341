// Puts each line of its input to iam-simulate, and answers each with one line: the result, or why the question was not taken.
// NODE_PATH has to name the folder in which lab/run installed the simulator.
const { createInterface } = require("node:readline");
const { runSimulation } = require("@cloud-copilot/iam-simulate");

/**
 * @param {import("@cloud-copilot/iam-simulate").Simulation} simulation
 * @returns {Promise<string>}
 */
async function answer(simulation) {
	const response = await runSimulation(simulation, { simulationMode: "Strict" });
	if (response.resultType === "error") {
		return `Invalid: ${JSON.stringify(response.errors)}`;
	}
	// It would otherwise answer another question than the one that was put.
	if (response.resultType === "single" && response.result.ignoredContextKeys?.length) {
		return `Ignored: ${response.result.ignoredContextKeys.join(", ")}`;
	}
	return response.overallResult;
}

/** @returns {Promise<void>} */
async function main() {
	for await (const line of createInterface({ input: process.stdin })) {
		console.log(await answer(JSON.parse(line)).catch((/** @type {unknown} */ error) => `Throws: ${error}`));
	}
}

main();
