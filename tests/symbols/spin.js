// Spends its time in one function that V8 compiles.
function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

let sum = 0;
while (process.cpuUsage().user < 600000) {
    sum += fibonacci(27);
}
console.log(process.pid, sum);
