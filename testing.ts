export { type TestHeart, type TestHeartOptions, testHeart } from './jobs/testing/test-kit.ts'
export { storeConformance } from './store/conformance/suite.ts'
