export const about = (area) => `Review the ${area} layer.`;
